/* Regions for the mpitally profiler. Link with `pkg-config --libs mpitally`. */
#ifndef MPITALLY_MPITALLY_H
#define MPITALLY_MPITALLY_H

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__has_attribute) && defined(__x86_64__)
#if __has_attribute(noplt)
#define MPITALLY_API __attribute__((visibility("default"), noplt))
#endif
#endif
#ifndef MPITALLY_API
#define MPITALLY_API __attribute__((visibility("default")))
#endif

enum {
  MPITALLY_OK = 0,
  /* The name is null, empty or longer than 4,096 bytes. */
  MPITALLY_ERROR_NAME = -1,
  /* The name is not that of the innermost region open on this thread. */
  MPITALLY_ERROR_MISMATCH = -2
};

/* Opens a region within the one that is open on this thread. The name is copied.
 * Returns 0, or a negative error code; after an error, measuring goes on as if the call had not
 * been made. */
MPITALLY_API int mpitally_region_begin(const char* name);

/* Closes the innermost region open on this thread, which must have this name. */
MPITALLY_API int mpitally_region_end(const char* name);

/* A sentence that explains an error code. */
MPITALLY_API const char* mpitally_strerror(int code);

#ifdef __cplusplus
}
#endif

#endif
