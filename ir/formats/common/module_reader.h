// Puts a module together from parts that a file may give in any order.

#ifndef GRAFT_IR_FORMATS_COMMON_MODULE_READER_H_
#define GRAFT_IR_FORMATS_COMMON_MODULE_READER_H_

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "graft/ir/formats/common/tree.h"
#include "graft/ir/module.h"

namespace graft::formats {

class ModuleReader {
 public:
  explicit ModuleReader(absl::string_view file) : location_(file, 0) {}

  const Location& location() const { return location_; }

  absl::Status AddGlobal(const Tree& name, Tensor initial_value);
  // `read` fills the function in, when it is first called or else in Finish.
  absl::Status AddFunction(const Tree& name,
                           std::function<absl::Status(Function&)> read);
  // Reads a callee, whose types its call needs, unless that is done already.
  absl::StatusOr<const Function*> ReadFunction(const Location& caller,
                                               absl::string_view name);

  // Runs `read` one level deeper in regions and calls, within the limit.
  absl::Status Nest(const Location& at, absl::FunctionRef<absl::Status()> read);

  // Reads the remaining functions and verifies the module.
  absl::StatusOr<Module> Finish() &&;

 private:
  struct Pending {
    enum State : uint8_t { kUnread, kReading, kRead };
    std::function<absl::Status(Function&)> read;
    State state = kUnread;
  };

  Location location_;
  Module module_;
  std::map<std::string, Pending, std::less<>> functions_;
  std::set<std::string> global_names_;
  int depth_ = 0;
};

}  // namespace graft::formats

#endif  // GRAFT_IR_FORMATS_COMMON_MODULE_READER_H_
