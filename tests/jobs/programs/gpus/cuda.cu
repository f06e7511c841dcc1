// Kernels that spin for a known time on a real GPU, and copies of known size. It prints what
// CUDA's own events measured, and how long each kind of wait took on the host.
#include <cuda_runtime.h>
#include <mpi.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

#define CHECK(call)                                                      \
  if (const cudaError_t error = (call); error != cudaSuccess) {          \
    std::fprintf(stderr, "%s: %s\n", #call, cudaGetErrorString(error)); \
    std::exit(1);                                                        \
  }

__device__ unsigned long long device_nanoseconds() {
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void spin(double seconds) {
  const unsigned long long start = device_nanoseconds();
  while (device_nanoseconds() - start < seconds * 1e9) {
  }
}

__global__ void nothing() {}

// Launches one kernel and waits for it. The flags of the event choose between spinning and sleep.
__attribute__((always_inline)) inline void await_kernel(const char* name, unsigned flags) {
  cudaEvent_t before, after;
  CHECK(cudaEventCreate(&before));
  CHECK(cudaEventCreateWithFlags(&after, flags));
  nvtxRangePushA(name);
  const double start = MPI_Wtime();
  CHECK(cudaEventRecord(before));
  spin<<<1, 1>>>(1.5);
  CHECK(cudaEventRecord(after));
  CHECK(cudaEventSynchronize(after));
  const double host = MPI_Wtime() - start;
  nvtxRangePop();
  float device = 0;
  CHECK(cudaEventElapsedTime(&device, before, after));
  std::printf("%s %f %f\n", name, host, device / 1e3);
}

extern "C" __attribute__((noinline)) void spin_for_device() {
  await_kernel("spinning", cudaEventDefault);
}

extern "C" __attribute__((noinline)) void sleep_for_device() {
  await_kernel("sleeping", cudaEventBlockingSync);
}

void copy_about() {
  constexpr size_t gibibyte = size_t{1} << 30;
  std::vector<char> host(5000);
  char* device;
  CHECK(cudaMalloc(&device, gibibyte));
  nvtxRangePushA("copies");
  CHECK(cudaMemset(device, 0, 400));
  for (int copy = 0; copy < 3; ++copy)
    CHECK(cudaMemcpy(device, host.data(), 1000, cudaMemcpyHostToDevice));
  CHECK(cudaMemcpy(device + 4096, device, 700, cudaMemcpyDeviceToDevice));
  CHECK(cudaMemcpy(host.data(), device, 5000, cudaMemcpyDeviceToHost));
  nvtxRangePop();
}

// The device works for a tenth of the time.
void wait_for_host() {
  for (int step = 0; step < 60; ++step) {
    spin<<<1, 1>>>(0.005);
    CHECK(cudaDeviceSynchronize());
    for (const double start = MPI_Wtime(); MPI_Wtime() - start < 0.045;) {
    }
  }
}

// Capturing a graph runs nothing, however long it takes, and forbids many calls meanwhile.
void replay_graph() {
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t runnable;
  CHECK(cudaStreamCreate(&stream));
  spin<<<1, 1, 0, stream>>>(0.1);
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int node = 0; node < 3; ++node) {
    usleep(300000);
    nothing<<<1, 1, 0, stream>>>();
  }
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&runnable, graph));
  nvtxRangePushA("graph");
  for (int replay = 0; replay < 5; ++replay) CHECK(cudaGraphLaunch(runnable, stream));
  nvtxRangePop();
}

// Two threads each launch kernels on a stream of their own, which overlap.
void launch_together(int kernels, double seconds) {
  const auto launch = [=](const char* name) {
    nvtxRangePushA(name);
    for (int kernel = 0; kernel < kernels; ++kernel)
      spin<<<1, 1, 0, cudaStreamPerThread>>>(seconds);
    nvtxRangePop();
    CHECK(cudaStreamSynchronize(cudaStreamPerThread));
  };
  std::thread other(launch, "other");
  launch("main");
  other.join();
}

// The quickest batches, in microseconds for each kernel.
void time_launches() {
  for (const bool waits : {false, true}) {
    double least = 1e9;
    for (int batch = 0; batch < 30; ++batch) {
      const double start = MPI_Wtime();
      for (int kernel = 0; kernel < 5000; ++kernel) {
        nothing<<<1, 1>>>();
        if (waits) CHECK(cudaDeviceSynchronize());
      }
      CHECK(cudaDeviceSynchronize());
      least = std::min(least, (MPI_Wtime() - start) * 1e6 / 5000);
    }
    std::printf("%s %f\n", waits ? "awaited" : "queued", least);
  }
}

// Both work only if nothing has started the driver yet.
void choose_late() {
  if (fork() == 0) _exit(cudaFree(nullptr));
  int status = 0;
  wait(&status);
  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  int devices = 0;
  cudaGetDeviceCount(&devices);
  std::printf("child %d devices %d\n", status, devices);
}

int main(int argc, char** argv) {
  const auto is = [&](const char* mode) { return argc > 1 && std::strcmp(argv[1], mode) == 0; };
  if (is("together")) spin<<<1, 1>>>(0);
  // Such a handler runs after those of CUDA and CUPTI.
  if (is("at_exit")) atexit([] { MPI_Finalize(); });
  MPI_Init(&argc, &argv);
  if (is("at_exit") || is("exit")) {
    nothing<<<1, 1>>>();
    copy_about();
    return 0;
  }
  if (is("unused")) {
    usleep(2500000);
  } else if (is("starved")) {
    wait_for_host();
  } else if (is("graph")) {
    replay_graph();
    CHECK(cudaDeviceSynchronize());
  } else if (is("together")) {
    launch_together(50000, 2e-5);
  } else if (is("cost")) {
    time_launches();
  } else if (is("late")) {
    choose_late();
  } else if (is("killed")) {
    spin_for_device();
    raise(SIGKILL);
  } else if (is("unfinished")) {
    copy_about();
    CHECK(cudaDeviceReset());
    spin<<<1, 1>>>(2);
  } else {
    nothing<<<1, 1>>>();
    copy_about();
    spin_for_device();
    sleep_for_device();
  }
  MPI_Finalize();
}
