#include "graft/backends/cuda/library.h"

#include "absl/strings/str_cat.h"

namespace graft {

absl::StatusOr<SharedLibrary> OpenCudaLibrary(
    const std::string& soname, absl::string_view package,
    absl::FunctionRef<absl::Status(const SharedLibrary&)> find) {
  absl::StatusOr<SharedLibrary> library = SharedLibrary::Open(soname);
  absl::Status status = library.status();
  if (!library.ok()) {
    library = SharedLibrary::Open(GRAFT_CUDA_LIBRARY_DIR "/" + soname);
  }
  if (library.ok()) status = find(*library);
  if (status.ok()) return library;
  return absl::FailedPreconditionError(absl::StrCat(
      "the CUDA backend can't load ", soname, " (", status.message(),
      "); install ", package, ", or use --backend cpu"));
}

}  // namespace graft
