export LC_ALL = C
DAYS := $(shell seq 1 16)
SHARDS := $(DAYS:%=day%.csv.gz)

all: SHA256SUMS totals.txt
	wc -l < SHA256SUMS

day%.raw:
	awk 'BEGIN { srand($*); for (i = 0; i < 350000; i++) \
	    printf "%06d,%d,%d\n", rand() * 900000, rand() * 40000, 1 + rand() * 5 }' > $@

# Sorting by user lets the trainer read each history in one piece.
day%.csv: day%.raw
	sort --parallel=1 -u $< > $@

day%.csv.gz: day%.csv
	gzip -3 -c $< > $@

SHA256SUMS: $(SHARDS)
	sha256sum $^ > $@

totals.txt: $(DAYS:%=day%.csv)
	wc -l $^ > $@

.PHONY: all
.DELETE_ON_ERROR:
