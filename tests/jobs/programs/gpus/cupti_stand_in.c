// A stand-in for CUPTI and for the driver, built with NVIDIA's headers. Its records are
// handed over only at a flush, or when their buffer is full. Few may follow an unfinished one.
#include <cupti.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cupti_stand_in.h"

static CUpti_CallbackFunc callback;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static char watched[CUPTI_DRIVER_TRACE_CBID_SIZE], enabled[CUPTI_ACTIVITY_KIND_COUNT];
static uint8_t* buffer;
static size_t room, used, dropped;
static int is_unfinished;  // some record in the buffer
static uint32_t calls = UINT32_MAX - 3;

typedef union {
  CUpti_ActivityKernel10 kernel;
  CUpti_ActivityMemcpy6 copy;
  CUpti_ActivityMemcpyPtoP4 peer_copy;
  CUpti_ActivityMemset4 fill;
} Record;

static int setting(const char* name, int otherwise) {
  const char* text = getenv(name);
  return text != NULL ? atoi(text) : otherwise;
}

CUptiResult cuptiGetVersion(uint32_t* version) {
  *version = setting("VERSION", CUPTI_API_VERSION);
  return CUPTI_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  *version = CUDA_VERSION;
  return setting("STUB", 0) ? CUDA_ERROR_STUB_LIBRARY : CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  snprintf(name, size, "Model %d", device);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  memset(uuid->bytes, 0xa0 + device, sizeof uuid->bytes);
  return CUDA_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc given, void* own) {
  if (setting("TAKEN", 0)) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  *handle = (CUpti_SubscriberHandle)&callback;
  callback = given;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
  callback = NULL;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char** name) {
  *name = id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel     ? "cuLaunchKernel"
          : id == CUPTI_DRIVER_TRACE_CBID_cuMemcpy         ? "cuMemcpy"
          : id == CUPTI_DRIVER_TRACE_CBID_cuMemsetD8_v2    ? "cuMemsetD8_v2"
          : id == CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize ? "cuCtxSynchronize"
                                                           : NULL;
  return domain == CUPTI_CB_DOMAIN_DRIVER_API && *name ? CUPTI_SUCCESS
                                                       : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  watched[id] = (char)on;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc given_request,
                                           CUpti_BuffersCallbackCompleteFunc given_complete) {
  request = given_request;
  complete = given_complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  enabled[kind] = 1;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  enabled[kind] = 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
  if (is_unfinished && flag != CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) return CUPTI_SUCCESS;
  is_unfinished = 0;
  if (buffer != NULL) complete(NULL, 0, buffer, room, used);
  buffer = NULL;
  room = used = 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* start, size_t size, CUpti_Activity** record) {
  uint8_t* next = *record != NULL ? (uint8_t*)*record + sizeof(Record) : start;
  if (next >= start + size) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = (CUpti_Activity*)next;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t* count) {
  *count = dropped;
  dropped = 0;
  return CUPTI_SUCCESS;
}

// `record` is null for a call that starts no command.
static void call_driver(CUpti_CallbackId id, const Record* record) {
  CUpti_CallbackData call = {.callbackSite = CUPTI_API_ENTER, .correlationId = calls++};
  if (callback != NULL && watched[id]) callback(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &call);
  if (record != NULL && enabled[record->kernel.kind]) {
    size_t most_records = 0;
    if (used + sizeof *record > room) cuptiActivityFlushAll(0);
    if (buffer == NULL) request(&buffer, &room, &most_records);
    memcpy(buffer + used, record, sizeof *record);
    used += sizeof *record;
    is_unfinished |= record->kernel.end == 0;
  }
  call.callbackSite = CUPTI_API_EXIT;
  if (callback != NULL && watched[id]) callback(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &call);
}

#define WHEN .start = 1000 * start_us, .end = 1000 * end_us, .correlationId = calls

void launch(const char* name, unsigned device, unsigned long start_us, unsigned long end_us) {
  const Record record = {
      .kernel = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = name, .deviceId = device, WHEN}};
  call_driver(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &record);
}

void transfer(enum Way way, unsigned long bytes, unsigned long start_us, unsigned long end_us) {
  const uint8_t kind = way == up     ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD
                       : way == down ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOH
                                     : CUPTI_ACTIVITY_MEMCPY_KIND_PTOP;
  const Record copy = {.copy = {CUPTI_ACTIVITY_KIND_MEMCPY, kind, .bytes = bytes, WHEN}};
  const Record peer = {.peer_copy = {CUPTI_ACTIVITY_KIND_MEMCPY2, kind, .bytes = bytes, WHEN}};
  const Record filling = {.fill = {CUPTI_ACTIVITY_KIND_MEMSET, .bytes = bytes, WHEN}};
  if (way == fill) call_driver(CUPTI_DRIVER_TRACE_CBID_cuMemsetD8_v2, &filling);
  if (way != fill) call_driver(CUPTI_DRIVER_TRACE_CBID_cuMemcpy, way == across ? &peer : &copy);
}

void synchronise(void) {
  call_driver(CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, NULL);
}

static void give_own(uint8_t** own, size_t* size, size_t* most_records) {
  *own = malloc(*size = 4096);
}

static void free_own(CUcontext context, uint32_t stream, uint8_t* own, size_t size, size_t used) {
  free(own);
}

void trace_by_itself(void) {
  cuptiActivityRegisterCallbacks(give_own, free_own);
  cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

void drop(unsigned long records) {
  dropped += records;
}
