// NVIDIA's libraries, which are opened on first use and never linked.

#ifndef GRAFT_BACKENDS_CUDA_LIBRARY_H_
#define GRAFT_BACKENDS_CUDA_LIBRARY_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graft/backends/shared_library.h"

// For lists of functions. NVIDIA's headers rename many by macro, and the bare
// symbols have older signatures, so the name is expanded before it is quoted.
#define GRAFT_CUDA_QUOTE(symbol) #symbol
#define GRAFT_CUDA_MEMBER(name) decltype(&::name) name = nullptr;
#define GRAFT_CUDA_FIND(name) \
  status.Update(library.Find(GRAFT_CUDA_QUOTE(name), name));

// The body of a struct that points to the functions in a list.
#define GRAFT_CUDA_FUNCTIONS(list)                                            \
  list(GRAFT_CUDA_MEMBER) absl::Status FindIn(const SharedLibrary& library) { \
    absl::Status status;                                                      \
    list(GRAFT_CUDA_FIND) return status;                                      \
  }

namespace graft {

// Opens a library and passes it to `find`. It is looked for where the
// loader looks, then in the toolkit that Graft was built with. An error says to
// install `package`.
absl::StatusOr<SharedLibrary> OpenCudaLibrary(
    const std::string& soname, absl::string_view package,
    absl::FunctionRef<absl::Status(const SharedLibrary&)> find);

// Opens the library on the first call for each struct of functions.
template <typename Functions>
absl::StatusOr<const Functions*> OpenOnce(const std::string& soname,
                                          absl::string_view package) {
  static Functions functions;
  // Never closed: static objects may release device memory at exit.
  static const auto* const opened = new absl::StatusOr<SharedLibrary>(
      OpenCudaLibrary(soname, package, [](const SharedLibrary& library) {
        return functions.FindIn(library);
      }));
  if (!opened->ok()) return opened->status();
  return &functions;
}

}  // namespace graft

#endif  // GRAFT_BACKENDS_CUDA_LIBRARY_H_
