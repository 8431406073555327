/* Marks parts of a program for jobmeter's report. Link with -ljobmeter.
 *
 * Outside a recording the calls do nothing. They are safe in any thread and after fork, never fail, and leave errno as
 * it was. Where a job has more than 256 names, the lighter ones may be left out. */
#ifndef JOBMETER_H
#define JOBMETER_H

#ifdef __cplusplus
extern "C" {
#endif

/* A region lasts from a begin to the matching end in the same process. Regions may nest, overlap and recur. Its time is
 * that in which at least one call is open, in any thread or process. */
void jobmeter_begin(const char *name);
void jobmeter_end(const char *name);

/* Adds to a count of the job's own work, such as samples, tokens or frames. An amount that is not above 0 is ignored.
 * Call it inside the region that does the work, and its rate is taken over that region's time. */
void jobmeter_count(const char *name, double amount);

/* Gives one of the job's own scores, such as its accuracy. The last value of a name stands, and a NaN or an infinity
 * makes it unknown. The first 256 names are kept. */
void jobmeter_result(const char *name, double value);

/* Looks at once for a recording that began after this process did, which the other calls may notice only within 2 s.
 * The process's forked relatives look at their next call. Returns how many recordings the marks go to. */
int jobmeter_refresh(void);

#ifdef __cplusplus
}

namespace jobmeter
{
/* This region lasts until the end of its scope. The name must live as long. */
class region
{
  public:
    explicit region(const char *name) : name_(name)
    {
        jobmeter_begin(name_);
    }
    ~region()
    {
        jobmeter_end(name_);
    }
    region(const region &) = delete;
    region &operator=(const region &) = delete;

  private:
    const char *name_;
};
} // namespace jobmeter
#endif

#endif
