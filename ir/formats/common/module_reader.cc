#include "graft/ir/formats/common/module_reader.h"

#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "graft/ir/limits.h"
#include "graft/ir/spelling.h"
#include "graft/ir/verifier.h"

namespace graft::formats {

absl::Status ModuleReader::AddGlobal(const Tree& name, Tensor initial_value) {
  if (!global_names_.insert(name.text).second) {
    return Fault(location_, name, "the global '", name.text,
                 "' is defined twice");
  }
  module_.globals().push_back({name.text, std::move(initial_value)});
  return absl::OkStatus();
}

absl::Status ModuleReader::AddFunction(
    const Tree& name, std::function<absl::Status(Function&)> read) {
  if (!functions_.try_emplace(name.text, Pending{std::move(read)}).second) {
    return Fault(location_, name, "the function '", name.text,
                 "' is defined twice");
  }
  module_.AddFunction(name.text);
  return absl::OkStatus();
}

absl::StatusOr<const Function*> ModuleReader::ReadFunction(
    const Location& caller, absl::string_view name) {
  Function* function = module_.FindFunction(name);
  if (function == nullptr) {
    std::vector<absl::string_view> names;
    for (const auto& entry : functions_) names.emplace_back(entry.first);
    return caller.Annotate(
        Invalid("unknown function '", name, "'", DidYouMean(name, names)));
  }
  Pending& pending = functions_[function->name()];
  if (pending.state == Pending::kReading) {
    return caller.Annotate(
        Invalid("the function '", name, "' calls itself; use a loop instead"));
  }
  if (pending.state == Pending::kUnread) {
    pending.state = Pending::kReading;
    GRAFT_RETURN_IF_ERROR(
        Nest(caller, [&] { return pending.read(*function); }));
    pending.state = Pending::kRead;
  }
  return function;
}

absl::Status ModuleReader::Nest(const Location& at,
                                absl::FunctionRef<absl::Status()> read) {
  if (depth_ > kMaxNesting) {
    return at.Annotate(
        Invalid("regions and calls nest more than ", kMaxNesting, " deep"));
  }
  ++depth_;
  absl::Status status = read();
  --depth_;
  return status;
}

absl::StatusOr<Module> ModuleReader::Finish() && {
  if (functions_.empty()) {
    return location_.Annotate(Invalid("the file has no function"));
  }
  for (const auto& function : module_.functions()) {
    GRAFT_RETURN_IF_ERROR(ReadFunction(location_, function->name()).status());
  }
  const absl::Status status = Verify(module_);
  if (status.ok()) return std::move(module_);
  // A fault in a signature has no op to give it a location.
  return absl::StartsWith(status.message(), absl::StrCat(location_.file(), ":"))
             ? status
             : location_.Annotate(status);
}

}  // namespace graft::formats
