// A library that is loaded at run time.

#ifndef GRAFT_BACKENDS_SHARED_LIBRARY_H_
#define GRAFT_BACKENDS_SHARED_LIBRARY_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "graft/ir/status.h"

namespace graft {

// Its functions may be called until it is destroyed.
class SharedLibrary {
 public:
  // An error holds the loader's own message.
  static absl::StatusOr<SharedLibrary> Open(const std::string& name_or_path);
  // From the contents of a shared object's file.
  static absl::StatusOr<SharedLibrary> FromBytes(absl::string_view bytes);

  template <typename F>
  absl::Status Find(const char* symbol, F*& function) const {
    GRAFT_ASSIGN_OR_RETURN(void* address, AddressOf(symbol));
    function = reinterpret_cast<F*>(address);
    return absl::OkStatus();
  }

 private:
  explicit SharedLibrary(void* handle);
  absl::StatusOr<void*> AddressOf(const char* symbol) const;

  std::unique_ptr<void, int (*)(void*)> handle_;
};

}  // namespace graft

#endif  // GRAFT_BACKENDS_SHARED_LIBRARY_H_
