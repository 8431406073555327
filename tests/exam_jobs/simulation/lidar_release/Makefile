STRIPS := 1 2 3 4
POINTS := $(STRIPS:%=strip%.xyz)
LEVEL := $(if $(FIXED),-0,-9e)

.PHONY: all clean
all: SHA256SUMS

strip%.xyz: flight.awk
	awk -v strip=$* -f flight.awk > $@

extent.txt: $(POINTS)
	awk '$$3 > top { top = $$3 } END { print NR, top }' $^ > $@

classes.txt: $(POINTS)
	cut -d ' ' -f 4 $^ | sort | uniq -c > $@

survey.tar: $(POINTS) extent.txt classes.txt
	tar cf $@ $^

survey.tar.xz: survey.tar
	xz $(LEVEL) -T1 -c $< > $@

SHA256SUMS: survey.tar.xz extent.txt classes.txt
	sha256sum $^ > $@

clean:
	rm -f $(POINTS) extent.txt classes.txt survey.tar survey.tar.xz SHA256SUMS
