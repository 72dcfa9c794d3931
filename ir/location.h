// Where an op came from, for error messages.

#ifndef GRAFT_IR_LOCATION_H_
#define GRAFT_IR_LOCATION_H_

#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace graft {

class Location {
 public:
  Location() = default;
  // Any part may be empty or 0. `node` is the user's name for the op.
  Location(absl::string_view file, int line, absl::string_view node = "");

  bool is_known() const { return data_ != nullptr; }
  absl::string_view file() const;
  int line() const;
  absl::string_view node() const;

  // As in "graph.json:12: node 'root'"; empty if unknown.
  std::string ToString() const;
  // Returns `status` with this location before its message.
  absl::Status Annotate(const absl::Status& status) const;

 private:
  struct Data;
  std::shared_ptr<const Data> data_;
};

// As a default argument, the line of the call.
struct Caller {
  explicit Caller(const char* file = __builtin_FILE(),
                  int line = __builtin_LINE())
      : file(file), line(line) {}

  const char* file;
  int line;
};

}  // namespace graft

#endif  // GRAFT_IR_LOCATION_H_
