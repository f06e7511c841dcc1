/* A libnvidia-ml.so.1 with two GPUs, whose state is in the files of the folder STATE. The real
 * header holds it to the real types and numbers. */
#include <nvml.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

struct nvmlDevice_st {
  int index;
};
static struct nvmlDevice_st gpus[2] = {{0}, {1}};

static FILE* open_state(const char* name, int index) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s%d", STATE, name, index);
  return fopen(path, "r");
}

static nvmlReturn_t read_state(const char* name, int index, unsigned long long* value) {
  FILE* file = open_state(name, index);
  if (file == NULL) return NVML_ERROR_NOT_SUPPORTED;
  const int found = fscanf(file, "%llu", value);
  fclose(file);
  return found == 1 ? NVML_SUCCESS : NVML_ERROR_GPU_IS_LOST;
}

static int has_state(const char* name, int index) {
  unsigned long long value = 0;
  return read_state(name, index, &value) == NVML_SUCCESS;
}

nvmlReturn_t nvmlInit_v2(void) {
  while (has_state("hang", 0)) sleep(1);
  return has_state("forbid", 0) ? NVML_ERROR_NO_PERMISSION : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) {
  *count = 2;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t* device) {
  *device = &gpus[index];
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* uuid, unsigned length) {
  if (length < NVML_DEVICE_UUID_V2_BUFFER_SIZE) return NVML_ERROR_INSUFFICIENT_SIZE;
  snprintf(uuid, length, "GPU-%d0000000-aaaa", device->index);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char* name, unsigned length) {
  if (length < NVML_DEVICE_NAME_V2_BUFFER_SIZE) return NVML_ERROR_INSUFFICIENT_SIZE;
  snprintf(name, length, "Stand-in %d", device->index);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long* energy) {
  return read_state("millijoules", device->index, energy);
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned* power) {
  *power = 50000 * (device->index + 1);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t* rates) {
  unsigned long long percent = 0;
  read_state("percent", device->index, &percent);
  *rates = (nvmlUtilization_t){.gpu = percent, .memory = 77};
  return NVML_SUCCESS;
}

static unsigned long long microseconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}

/* One each 10 ms for the last 2 s. The GPU was full until its first use, and then has this share
 * of full samples among empty ones. Like the real one, it takes its time. */
nvmlReturn_t nvmlDeviceGetSamples(nvmlDevice_t device, nvmlSamplingType_t type,
                                  unsigned long long since, nvmlValueType_t* value_type,
                                  unsigned* count, nvmlSample_t* samples) {
  static unsigned long long first_use;
  unsigned long long one_in = 0;
  if (type != NVML_GPU_UTILIZATION_SAMPLES || read_state("one_in", device->index, &one_in) != 0)
    return NVML_ERROR_NOT_SUPPORTED;
  const unsigned long long now = microseconds(CLOCK_REALTIME) / 10000;
  if (first_use == 0) first_use = now;
  const unsigned room = *count;
  *count = 0;
  *value_type = NVML_VALUE_TYPE_UNSIGNED_INT;
  for (unsigned long long at = now - 200; at <= now && *count < room; ++at) {
    const unsigned percent = at < first_use || at % one_in == 0 ? 100 : 0;
    if (10000 * at > since) samples[(*count)++] = (nvmlSample_t){10000 * at, {.uiVal = percent}};
  }
  const unsigned long long began = microseconds(CLOCK_THREAD_CPUTIME_ID);
  while (microseconds(CLOCK_THREAD_CPUTIME_ID) - began < 15000) continue;
  return *count > 0 ? NVML_SUCCESS : NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t* memory) {
  *memory = (nvmlMemory_t){.total = 80ULL << 30, .free = 77ULL << 30, .used = 3ULL << 30};
  return device != NULL ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device, unsigned long long* all) {
  *all = device->index == 0 ? nvmlClocksEventReasonSwPowerCap : nvmlClocksEventReasonGpuIdle;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned* count,
                                                     nvmlProcessInfo_t* processes) {
  const unsigned room = *count;
  FILE* file = open_state("processes", device->index);
  *count = 0;
  for (unsigned pid; file != NULL && *count < room && fscanf(file, "%u", &pid) == 1; ++*count)
    processes[*count] = (nvmlProcessInfo_t){pid, (*count + 1ULL) << 30, -1U, -1U};
  if (file != NULL) fclose(file);
  return NVML_SUCCESS;
}
