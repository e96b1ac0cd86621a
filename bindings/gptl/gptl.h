/*
 * GPTL's interface, on Sojourn's regions. Link with `pkg-config --libs sojourn-gptl`.
 *
 * Calls return 0, or -1 with a line on stderr. Names are cut at 127 bytes. A `thread` is an OpenMP
 * thread's number, or -1 for the calling one.
 */
#ifndef GPTL_H
#define GPTL_H

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Only GPTLabort_on_error and GPTLdepthlimit have an effect. */
typedef enum {
    GPTLsync_mpi = 0,
    GPTLwall = 1,
    GPTLcpu = 2,
    GPTLabort_on_error = 3,
    GPTLoverhead = 4,
    GPTLdepthlimit = 5,
    GPTLverbose = 6,
    GPTLnarrowprint = 7,
    GPTLpercent = 9,
    GPTLpersec = 10,
    GPTLmultiplex = 11,
    GPTLdopr_preamble = 12,
    GPTLdopr_threadsort = 13,
    GPTLdopr_multparent = 14,
    GPTLdopr_collision = 15,
    GPTLprint_method = 16,
    GPTLdopr_memusage = 27,
    GPTLtablesize = 50,
    GPTLmaxthreads = 51,
    GPTLmem_growth = 53
} GPTLoption;

/* Whichever is asked for, the clock is that of Sojourn's regions. */
enum {
    GPTLgettimeofday = 1,
    GPTLnanotime = 2,
    GPTLread_real_time = 3,
    GPTLmpiwtime = 4,
    GPTLclockgettime = 5,
    GPTLpapitime = 6
};

/* Values of GPTLprint_method. The full tree is always printed. */
enum {
    GPTLfirst_parent = 1,
    GPTLlast_parent = 2,
    GPTLmost_frequent = 3,
    GPTLfull_tree = 4
};

/* These two come before GPTLinitialize. */
int GPTLsetoption(int option, int value);
int GPTLsetutr(int clock);

int GPTLinitialize(void);
int GPTLfinalize(void);
int GPTLenable(void);
int GPTLdisable(void);

int GPTLstart(const char *name);
int GPTLstop(const char *name);

/* The name decides. Starts and stops neither read nor write the handle. */
int GPTLinit_handle(const char *name, int *handle);
int GPTLstart_handle(const char *name, int *handle);
int GPTLstop_handle(const char *name, int *handle);

/* Adds a call that was timed elsewhere. */
int GPTLstartstop_val(const char *name, double seconds);

int GPTLreset(void);
int GPTLreset_timer(const char *name);

/* The wall clock, and the process's CPU times, in seconds. */
int GPTLstamp(double *wall, double *user, double *system);

/* Write this process's table: to timing.NNNNNN, or to a path. */
int GPTLpr(int number);
int GPTLpr_file(const char *path);

/* `user` and `system` are set to -1, as not measured, and `counters` is left alone. */
int GPTLquery(const char *name, int thread, int *count, int *on, double *wall, double *user,
              double *system, long long *counters, int counter_count);
int GPTLget_wallclock(const char *name, int thread, double *wall);
int GPTLget_count(const char *name, int thread, int *count);
int GPTLget_nregions(int thread, int *count);
int GPTLget_regionname(int thread, int index, char *name, int size);

/* The largest of the threads' times, and by how much it exceeds their mean. */
int GPTLget_threadwork(const char *name, double *largest, double *imbalance);

/* The resident size in MiB. */
int GPTLget_memusage(float *resident);
int GPTLprint_memusage(const char *label);

int GPTLnum_errors(void);

/* Always -1, as in a GPTL without PAPI. */
int GPTLevent_name_to_code(const char *name, int *code);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
