// The functions of libcuda.so.1 that Graft calls. cuda.h declares them, and
// gives them their versioned names.

#include <cuda.h>

#include <cstdlib>
#include <cstring>
#include <limits>

#include "absl/strings/str_cat.h"
#include "tests/emulator/grid.h"
#include "tests/emulator/machine.h"

namespace emulator = graft::emulator;
using emulator::Event;
using emulator::Fail;
using emulator::Machine;
using emulator::Stream;
using emulator::WorkId;
using graft::EmulatorCounts;

namespace {

using Body = absl::FunctionRef<CUresult(Machine&)>;

CUresult AfterInit(Body body) {
  return Machine::Call(Machine::Needs::kDriver, body);
}

CUresult InContext(Body body) {
  return Machine::Call(Machine::Needs::kContext, body);
}

CUresult OnDevice(CUdevice device, Body body) {
  if (device != 0) return Fail(CUDA_ERROR_INVALID_DEVICE, "no such device");
  return AfterInit(body);
}

CUresult OnStream(CUstream handle,
                  absl::FunctionRef<CUresult(Machine&, Stream&)> body) {
  return InContext([&](Machine& machine) {
    Stream* stream = nullptr;
    GRAFT_RETURN_IF_FAILED(machine.FindStream(handle, stream));
    return body(machine, *stream);
  });
}

CUresult OnEvent(CUevent handle,
                 absl::FunctionRef<CUresult(Machine&, Event&)> body) {
  return InContext([&](Machine& machine) {
    Event* event = nullptr;
    GRAFT_RETURN_IF_FAILED(machine.events.Find(handle, event));
    return body(machine, *event);
  });
}

template <typename T, typename U>
CUresult Give(T* result, U value) {
  *result = value;
  return CUDA_SUCCESS;
}

// One side of a copy.
CUresult Locate(Machine& machine, CUdeviceptr address, size_t bytes,
                char*& data) {
  return machine.memory.Find(address, bytes, data);
}

CUresult Locate(Machine& /*machine*/, const void* address, size_t /*bytes*/,
                char*& data) {
  if (!emulator::IsHostAddress(address)) {
    return Fail(CUDA_ERROR_INVALID_VALUE, "device memory is given as host's");
  }
  return Give(&data, static_cast<char*>(const_cast<void*>(address)));
}

// Host memory is treated as pinned, the strict case: it is used when the copy
// runs, not when it is asked for.
template <typename To, typename From>
CUresult Copy(To to, From from, size_t bytes, CUstream stream) {
  return InContext([=](Machine& machine) {
    const auto copy = [=, &machine](bool only_check) {
      char* target = nullptr;
      char* source = nullptr;
      GRAFT_RETURN_IF_FAILED(Locate(machine, to, bytes, target));
      GRAFT_RETURN_IF_FAILED(Locate(machine, from, bytes, source));
      if (!only_check) std::memcpy(target, source, bytes);
      return CUDA_SUCCESS;
    };
    if (copy(true) != CUDA_SUCCESS) return CUDA_ERROR_INVALID_VALUE;
    return machine.Enqueue(stream, [=] { return copy(false); });
  });
}

CUresult CheckLaunch(const emulator::Kernel& kernel, unsigned blocks,
                     unsigned threads) {
  if (blocks < 1 || blocks > std::numeric_limits<int32_t>::max()) {
    return Fail(CUDA_ERROR_INVALID_VALUE,
                absl::StrCat("a grid can't have ", blocks, " blocks"));
  }
  if (threads < 1 || threads > std::min<unsigned>(1024, kernel.max_threads)) {
    return Fail(CUDA_ERROR_INVALID_VALUE,
                absl::StrCat("a block of ", kernel.name, " can't have ",
                             threads, " threads"));
  }
  return CUDA_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.

// Devices and the primary context.

CUresult cuInit(unsigned /*Flags*/) {
  return Machine::Call(Machine::Needs::kNothing, [](Machine& machine) {
    const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
    if (visible != nullptr && (*visible == '\0' || *visible == '-')) {
      return Fail(CUDA_ERROR_NO_DEVICE, "CUDA_VISIBLE_DEVICES hides the GPU");
    }
    return Give(&machine.initialized, true);
  });
}

CUresult cuDriverGetVersion(int* driverVersion) {
  return Give(driverVersion, CUDA_VERSION);
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return OnDevice(ordinal, [&](Machine&) { return Give(device, 0); });
}

CUresult cuDeviceGetAttribute(int* pi, CUdevice_attribute attrib,
                              CUdevice dev) {
  return OnDevice(dev, [&](Machine&) {
    switch (attrib) {
      case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return Give(pi, emulator::kCapabilityMajor);
      case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        return Give(pi, emulator::kCapabilityMinor);
      default:
        return Fail(CUDA_ERROR_INVALID_VALUE, "the attribute is not emulated");
    }
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* pctx, CUdevice dev) {
  return OnDevice(dev, [&](Machine& machine) {
    ++machine.context_references;
    return Give(pctx, machine.context());
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev) {
  return OnDevice(dev, [](Machine& machine) {
    if (machine.context_references == 0) {
      return Fail(CUDA_ERROR_INVALID_CONTEXT, "the context is not retained");
    }
    --machine.context_references;
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxGetCurrent(CUcontext* pctx) {
  return AfterInit([&](Machine& machine) {
    return Give(pctx,
                Machine::PushedContexts() > 0 ? machine.context() : nullptr);
  });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return InContext([&](Machine&) { return Give(device, 0); });
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
  return AfterInit([&](Machine& machine) {
    if (ctx != machine.context()) {
      return Fail(CUDA_ERROR_INVALID_CONTEXT, "no such context");
    }
    ++Machine::PushedContexts();
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxPopCurrent(CUcontext* pctx) {
  return AfterInit([&](Machine& machine) {
    if (Machine::PushedContexts() == 0) {
      return Fail(CUDA_ERROR_INVALID_CONTEXT, "no context is current");
    }
    --Machine::PushedContexts();
    return pctx != nullptr ? Give(pctx, machine.context()) : CUDA_SUCCESS;
  });
}

// Memory.

CUresult cuMemAlloc(CUdeviceptr* dptr, size_t bytesize) {
  return InContext([&](Machine& machine) {
    GRAFT_RETURN_IF_FAILED(machine.CheckNoCaptureForbids("allocating"));
    return machine.memory.Allocate(bytesize, *dptr);
  });
}

CUresult cuMemFree(CUdeviceptr dptr) {
  return InContext([&](Machine& machine) {
    GRAFT_RETURN_IF_FAILED(machine.CheckNoCaptureForbids("freeing"));
    // The real driver waits for the device too.
    GRAFT_RETURN_IF_FAILED(machine.FinishAll());
    return machine.memory.Free(dptr);
  });
}

// The device's address differs from the host's, as it may on hardware.
CUresult cuMemHostAlloc(void** pp, size_t bytesize, unsigned Flags) {
  if (Flags != CU_MEMHOSTALLOC_DEVICEMAP) {
    return Fail(CUDA_ERROR_INVALID_VALUE, "only mapped memory is emulated");
  }
  return InContext([&](Machine& machine) {
    GRAFT_RETURN_IF_FAILED(machine.CheckNoCaptureForbids("allocating"));
    CUdeviceptr address = 0;
    char* data = nullptr;
    GRAFT_RETURN_IF_FAILED(machine.memory.Allocate(bytesize, address));
    GRAFT_RETURN_IF_FAILED(machine.memory.Find(address, bytesize, data));
    machine.mapped[data] = address;
    return Give(pp, data);
  });
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* pdptr, void* p,
                                   unsigned Flags) {
  return InContext([&](Machine& machine) {
    if (Flags != 0) return Fail(CUDA_ERROR_INVALID_VALUE, "Flags must be 0");
    const auto found = machine.mapped.find(p);
    if (found != machine.mapped.end()) return Give(pdptr, found->second);
    return Fail(CUDA_ERROR_INVALID_VALUE, "not the start of mapped memory");
  });
}

CUresult cuMemFreeHost(void* p) {
  return InContext([&](Machine& machine) {
    GRAFT_RETURN_IF_FAILED(machine.CheckNoCaptureForbids("freeing"));
    const auto block = machine.mapped.extract(p);
    if (block) return machine.memory.Free(block.mapped());
    return Fail(CUDA_ERROR_INVALID_VALUE, "not the start of mapped memory");
  });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void* srcHost,
                           size_t ByteCount, CUstream hStream) {
  return Copy(dstDevice, srcHost, ByteCount, hStream);
}

CUresult cuMemcpyDtoHAsync(void* dstHost, CUdeviceptr srcDevice,
                           size_t ByteCount, CUstream hStream) {
  return Copy(dstHost, srcDevice, ByteCount, hStream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice,
                           size_t ByteCount, CUstream hStream) {
  return Copy(dstDevice, srcDevice, ByteCount, hStream);
}

// Kernels.

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return InContext([&](Machine& machine) {
    GRAFT_RETURN_IF_FAILED(machine.CheckNoCaptureForbids("loading a module"));
    std::vector<emulator::Kernel> kernels;
    GRAFT_RETURN_IF_FAILED(emulator::LoadKernels(image, kernels));
    std::map<std::string, CUfunction> functions;
    for (const emulator::Kernel& kernel : kernels) {
      functions[kernel.name] = machine.functions.Add(kernel);
    }
    return Give(module, machine.modules.Add(std::move(functions)));
  });
}

CUresult cuModuleUnload(CUmodule hmod) {
  return InContext([&](Machine& machine) {
    std::map<std::string, CUfunction>* functions = nullptr;
    GRAFT_RETURN_IF_FAILED(machine.modules.Find(hmod, functions));
    for (const auto& [name, function] : *functions) {
      machine.functions.Remove(function);
    }
    return machine.modules.Remove(hmod);
  });
}

CUresult cuModuleGetFunction(CUfunction* hfunc, CUmodule hmod,
                             const char* name) {
  return InContext([&](Machine& machine) {
    std::map<std::string, CUfunction>* functions = nullptr;
    GRAFT_RETURN_IF_FAILED(machine.modules.Find(hmod, functions));
    const auto found = functions->find(name);
    if (found != functions->end()) return Give(hfunc, found->second);
    return Fail(CUDA_ERROR_NOT_FOUND, "the module has no such kernel");
  });
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY,
                        unsigned gridDimZ, unsigned blockDimX,
                        unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream,
                        void** kernelParams, void** extra) {
  return InContext([&](Machine& machine) {
    if (gridDimY != 1 || gridDimZ != 1 || blockDimY != 1 || blockDimZ != 1 ||
        sharedMemBytes != 0 || extra != nullptr) {
      return Fail(CUDA_ERROR_INVALID_VALUE,
                  "only x axes and static shared memory are emulated");
    }
    emulator::Kernel* kernel = nullptr;
    GRAFT_RETURN_IF_FAILED(machine.functions.Find(f, kernel));
    GRAFT_RETURN_IF_FAILED(CheckLaunch(*kernel, gridDimX, blockDimX));
    emulator::Grid grid = {*kernel, static_cast<int>(gridDimX),
                           static_cast<int>(blockDimX),
                           std::vector<void*>(kernel->parameters)};
    for (int i = 0; i < kernel->parameters; ++i) {
      std::memcpy(&grid.arguments[i], kernelParams[i], sizeof(void*));
    }
    return machine.Enqueue(
        hStream,
        [grid = std::move(grid), &machine] {
          return RunGrid(grid, machine.memory, machine.random,
                         machine.counts ? &*machine.counts : nullptr);
        },
        &EmulatorCounts::launches);
  });
}

// Streams and events.

CUresult cuStreamCreate(CUstream* phStream, unsigned Flags) {
  return InContext([&](Machine& machine) {
    return Give(phStream, machine.NewStream(Flags != CU_STREAM_NON_BLOCKING));
  });
}

CUresult cuStreamDestroy(CUstream hStream) {
  return InContext(
      [&](Machine& machine) { return machine.streams.Remove(hStream); });
}

CUresult cuStreamGetCtx(CUstream hStream, CUcontext* pctx) {
  return OnStream(hStream, [&](Machine& machine, Stream&) {
    return Give(pctx, machine.context());
  });
}

CUresult cuStreamGetId(CUstream hStream, unsigned long long* streamId) {
  return OnStream(hStream, [&](Machine&, Stream& stream) {
    return Give(streamId, stream.id);
  });
}

CUresult cuStreamSynchronize(CUstream hStream) {
  return InContext([&](Machine& machine) {
    GRAFT_RETURN_IF_FAILED(machine.CheckNoCaptureForbids("waiting"));
    WorkId mark = 0;
    GRAFT_RETURN_IF_FAILED(machine.Mark(hStream, 0, mark));
    return machine.Finish(mark);
  });
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent,
                           unsigned /*Flags*/) {
  return OnEvent(hEvent, [&](Machine& machine, const Event& event) {
    WorkId unused = 0;
    return machine.Mark(hStream, event.recorded, unused);
  });
}

CUresult cuEventCreate(CUevent* phEvent, unsigned Flags) {
  const Event event = {.is_timed = (Flags & CU_EVENT_DISABLE_TIMING) == 0};
  return InContext([&](Machine& machine) {
    return Give(phEvent, machine.events.Add(event));
  });
}

CUresult cuEventDestroy(CUevent hEvent) {
  return InContext(
      [&](Machine& machine) { return machine.events.Remove(hEvent); });
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream) {
  return OnEvent(hEvent, [&](Machine& machine, Event& event) {
    if (event.is_timed) {
      event.reached = std::make_shared<Event::Time>();
      GRAFT_RETURN_IF_FAILED(machine.Enqueue(hStream, [time = event.reached] {
        *time = std::chrono::steady_clock::now();
        return CUDA_SUCCESS;
      }));
    }
    return machine.Mark(hStream, 0, event.recorded);
  });
}

CUresult cuEventElapsedTime(float* pMilliseconds, CUevent hStart,
                            CUevent hEnd) {
  return OnEvent(hStart, [&](Machine& machine, const Event& start) {
    Event* end = nullptr;
    GRAFT_RETURN_IF_FAILED(machine.events.Find(hEnd, end));
    if (!start.reached || !end->reached) {
      return Fail(CUDA_ERROR_INVALID_HANDLE,
                  "an event is not timed, or was never recorded");
    }
    if (!*start.reached || !*end->reached) return CUDA_ERROR_NOT_READY;
    const std::chrono::duration<float, std::milli> elapsed =
        **end->reached - **start.reached;
    return Give(pMilliseconds, elapsed.count());
  });
}

CUresult cuEventSynchronize(CUevent hEvent) {
  return OnEvent(hEvent, [](Machine& machine, const Event& event) {
    GRAFT_RETURN_IF_FAILED(machine.CheckNoCaptureForbids("waiting"));
    return machine.Finish(event.recorded);
  });
}

// Graphs.

CUresult cuStreamIsCapturing(CUstream hStream,
                             CUstreamCaptureStatus* captureStatus) {
  return OnStream(hStream, [&](Machine& machine, Stream& stream) {
    GRAFT_RETURN_IF_FAILED(machine.CheckUsable(stream, /*invalidate=*/false));
    return Give(captureStatus, !stream.capture ? CU_STREAM_CAPTURE_STATUS_NONE
                               : stream.capture->invalidated
                                   ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                   : CU_STREAM_CAPTURE_STATUS_ACTIVE);
  });
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode) {
  return OnStream(hStream, [&](Machine&, Stream& stream) {
    if (hStream == nullptr || hStream == CU_STREAM_LEGACY) {
      return Fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
                  "the legacy stream can't capture");
    }
    if (stream.capture) {
      return Fail(CUDA_ERROR_ILLEGAL_STATE, "the stream is capturing already");
    }
    stream.capture = {mode, std::this_thread::get_id()};
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph* phGraph) {
  return OnStream(hStream, [&](Machine& machine, Stream& stream) {
    *phGraph = nullptr;
    if (!stream.capture) {
      return Fail(CUDA_ERROR_ILLEGAL_STATE, "the stream is not capturing");
    }
    if (stream.capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
        stream.capture->thread != std::this_thread::get_id()) {
      return Fail(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD,
                  "another thread began the capture");
    }
    emulator::Capture capture = *std::exchange(stream.capture, std::nullopt);
    if (capture.invalidated) {
      return Fail(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
                  "the capture has been invalidated");
    }
    return Give(phGraph, machine.graphs.Add(std::move(capture.actions)));
  });
}

CUresult cuGraphInstantiate(CUgraphExec* phGraphExec, CUgraph hGraph,
                            unsigned long long /*flags*/) {
  return InContext([&](Machine& machine) {
    std::vector<emulator::Action>* actions = nullptr;
    GRAFT_RETURN_IF_FAILED(machine.graphs.Find(hGraph, actions));
    return Give(
        phGraphExec,
        machine.graph_execs.Add(
            {std::make_shared<std::vector<emulator::Action>>(*actions)}));
  });
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
  return InContext([&](Machine& machine) {
    emulator::GraphExec* graph = nullptr;
    GRAFT_RETURN_IF_FAILED(machine.graph_execs.Find(hGraphExec, graph));
    const auto replay = [actions = graph->actions] {
      for (const emulator::Action& action : *actions) {
        GRAFT_RETURN_IF_FAILED(action());
      }
      return CUDA_SUCCESS;
    };
    // Launches of one graph take turns.
    GRAFT_RETURN_IF_FAILED(machine.Enqueue(
        hStream, replay, &EmulatorCounts::graph_replays, graph->latest));
    return machine.Mark(hStream, 0, graph->latest);
  });
}

CUresult cuGraphDestroy(CUgraph hGraph) {
  return InContext(
      [&](Machine& machine) { return machine.graphs.Remove(hGraph); });
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec) {
  return InContext(
      [&](Machine& machine) { return machine.graph_execs.Remove(hGraphExec); });
}

// NOLINTEND(readability-identifier-naming)
