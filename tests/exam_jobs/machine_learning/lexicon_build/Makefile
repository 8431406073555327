export LC_ALL = C

all: lexicon.txt.gz counts.txt unknown.txt
	wc -l < unknown.txt

corpus.txt:
	awk 'BEGIN { srand(2); for (i = 0; i < 24000; i++) print "w" int(rand() * 9000) }' > $@

words.txt:
	seq -f 'w%g' 0 5999 > $@

counts.txt: corpus.txt
	sort $< | uniq -c | sort -rn > $@

lexicon.txt: words.txt
	sed 'h; s/./& /g; x; G; s/\n/ /' $< > $@

lexicon.txt.gz: lexicon.txt
	gzip -c $< > $@

# These words need a guessed pronunciation.
unknown.txt: words.txt corpus.txt
	perl unknown.pl words.txt $(if $(FIXED),--fixed) < corpus.txt > $@

.PHONY: all
