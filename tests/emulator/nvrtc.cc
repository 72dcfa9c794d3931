// A shim around the real NVRTC, which attaches its source to each cubin,
// and to the PTX of a virtual architecture.

#include <dlfcn.h>
#include <nvrtc.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

#include "tests/emulator/cubin.h"

// A type that nvrtc.h leaves incomplete.
struct _nvrtcProgram {
  nvrtcProgram real = nullptr;
  graft::emulator::CubinSource source;
  std::string cubin;
  std::string ptx;
};

namespace {

void* OpenFromToolkit(const std::string& name) {
  const std::string path = GRAFT_CUDA_LIBRARY_DIR "/" + name;
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    std::fprintf(stderr, "the CUDA emulator needs NVRTC: %s\n", dlerror());
    std::abort();
  }
  return library;
}

void* RealFunction(const char* name) {
  static void* const library = [] {
    OpenFromToolkit("libnvrtc-builtins.so");
    return OpenFromToolkit("libnvrtc.so");
  }();
  return dlsym(library, name);
}

}  // namespace

#define REAL(name) reinterpret_cast<decltype(&(name))>(RealFunction(#name))

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's.

nvrtcResult nvrtcVersion(int* major, int* minor) {
  return REAL(nvrtcVersion)(major, minor);
}

const char* nvrtcGetErrorString(nvrtcResult result) {
  return REAL(nvrtcGetErrorString)(result);
}

nvrtcResult nvrtcGetNumSupportedArchs(int* numArchs) {
  return REAL(nvrtcGetNumSupportedArchs)(numArchs);
}

nvrtcResult nvrtcGetSupportedArchs(int* supportedArchs) {
  return REAL(nvrtcGetSupportedArchs)(supportedArchs);
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* prog, const char* src,
                               const char* name, int numHeaders,
                               const char* const* headers,
                               const char* const* includeNames) {
  // The emulator runs the source and not the cubin, so a long run may save the
  // time that NVRTC takes to check it.
  const bool skips = std::getenv("GRAFT_EMULATOR_SKIPS_NVRTC") != nullptr;
  nvrtcProgram real = nullptr;
  const nvrtcResult result = REAL(nvrtcCreateProgram)(
      &real, skips ? "" : src, name, numHeaders, headers, includeNames);
  if (result == NVRTC_SUCCESS) *prog = new _nvrtcProgram{real, {.text = src}};
  return result;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* prog) {
  const nvrtcResult result = REAL(nvrtcDestroyProgram)(&(*prog)->real);
  delete *prog;
  *prog = nullptr;
  return result;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram prog, int numOptions,
                                const char* const* options) {
  const nvrtcResult result =
      REAL(nvrtcCompileProgram)(prog->real, numOptions, options);
  if (result != NVRTC_SUCCESS) return result;
  constexpr std::string_view kArchOption = "--gpu-architecture=";
  for (int i = 0; i < numOptions; ++i) {
    if (std::string_view(options[i]).starts_with(kArchOption)) {
      prog->source.arch = options[i] + kArchOption.size();
    }
  }
  size_t size = 0;
  REAL(nvrtcGetPTXSize)(prog->real, &size);
  prog->ptx.resize(size);
  REAL(nvrtcGetPTX)(prog->real, prog->ptx.data());
  REAL(nvrtcGetCUBINSize)(prog->real, &size);
  if (size == 0) {  // The architecture is virtual.
    AttachSourceToPtx(prog->source, prog->ptx);
    return result;
  }
  prog->cubin.resize(size);
  const nvrtcResult read = REAL(nvrtcGetCUBIN)(prog->real, prog->cubin.data());
  AttachSource(prog->source, prog->cubin);
  return read;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, size_t* cubinSizeRet) {
  *cubinSizeRet = prog->cubin.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char* cubin) {
  prog->cubin.copy(cubin, prog->cubin.size());
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram prog, size_t* ptxSizeRet) {
  *ptxSizeRet = prog->ptx.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTX(nvrtcProgram prog, char* ptx) {
  prog->ptx.copy(ptx, prog->ptx.size());
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram prog, size_t* logSizeRet) {
  return REAL(nvrtcGetProgramLogSize)(prog->real, logSizeRet);
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram prog, char* log) {
  return REAL(nvrtcGetProgramLog)(prog->real, log);
}

// NOLINTEND(readability-identifier-naming)
