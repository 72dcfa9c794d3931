#include "tools/command/inputs.h"

#include <unistd.h>

#include <optional>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "graft/ir/formats/npy.h"
#include "graft/ir/named_inputs.h"
#include "graft/ir/status.h"
#include "tools/command/data_files.h"

namespace graft::command {
namespace {

// The inputs that files give.
class GivenInputs {
 public:
  explicit GivenInputs(const std::vector<Port>& ports)
      : ports_(ports),
        names_(ports),
        values_(ports.size()),
        sources_(ports.size()) {}

  const std::vector<std::optional<Tensor>>& values() const { return values_; }

  // Both names and paths may hold a '=', so a known name decides.
  absl::Status Add(const std::string& argument) {
    constexpr size_t kNone = std::string::npos;
    const size_t first = argument.find('=');
    for (size_t i = first; i != kNone; i = argument.find('=', i + 1)) {
      const std::string name = argument.substr(0, i);
      if (names_.Find(name) || names_.IsTree(name)) {
        return AddFile(name, argument.substr(i + 1));
      }
    }
    if (first != kNone && access(argument.c_str(), F_OK) != 0) {
      return names_.Unknown(argument.substr(0, first));
    }
    return AddFile("", argument);
  }

 private:
  // `name`, if not empty, is that of an input or of a pytree.
  absl::Status AddFile(const std::string& name, const std::string& path) {
    std::optional<size_t> position =
        name.empty() ? std::nullopt : names_.Find(name);
    GRAFT_ASSIGN_OR_RETURN(const Data data,
                           ReadData(path, position.has_value()));
    const std::string source = path == "-" ? "<stdin>" : path;
    const auto* array = std::get_if<Tensor>(&data);
    if (array == nullptr) {
      if (!position) return AddArchive(name, std::get<1>(data), source);
      return Invalid(source, ": this is an archive, but the input '", name,
                     "' is one array; leave out ", name, "=");
    }
    if (name.empty() && ports_.size() == 1) position = 0;
    if (position) return WithContext(Set(*position, *array, source), source);
    return Invalid(source,
                   ": say which input this is, with --input NAME=", path,
                   "; the inputs are ", ListPorts(ports_));
  }

  absl::Status AddArchive(const std::string& tree,
                          const std::vector<NamedTensor>& members,
                          const std::string& path) {
    for (const NamedTensor& member : members) {
      const absl::StatusOr<size_t> position = PositionOf(
          tree.empty() ? member.name : absl::StrCat(tree, ".", member.name));
      if (!position.ok() && tree.empty()) {
        GRAFT_RETURN_IF_ERROR(SuggestTree(member.name, path));
      }
      GRAFT_RETURN_IF_ERROR(
          WithContext(position.ok() ? Set(*position, member.tensor, path)
                                    : position.status(),
                      absl::StrCat(path, ": member '", member.name, "'")));
    }
    return absl::OkStatus();
  }

  absl::Status SuggestTree(const std::string& member,
                           const std::string& path) const {
    const std::string tree = names_.TreeOf(member);
    if (tree.empty()) return absl::OkStatus();
    return Invalid(path, ": there is no input '", member,
                   "'; if the members are the leaves of '", tree,
                   "', pass --input ", tree, "=", path);
  }

  absl::StatusOr<size_t> PositionOf(absl::string_view member) const {
    if (const std::optional<size_t> found = names_.Find(member)) return *found;
    absl::string_view digits = member;
    size_t position = 0;
    if (!absl::ConsumePrefix(&digits, "arr_") ||
        !absl::SimpleAtoi(digits, &position)) {
      return names_.Unknown(member);
    }
    if (position < ports_.size()) return position;
    return Invalid("the program has no input ", position, ", only ",
                   ListPorts(ports_),
                   "; JAX drops unused arguments unless keep_unused=True");
  }

  absl::Status Set(size_t position, const Tensor& tensor,
                   const std::string& path) {
    const Port& port = ports_[position];
    if (values_[position]) {
      return Invalid("the input '", port.name, "' is already given by ",
                     sources_[position], "; give it once");
    }
    if (tensor.element() != port.type.element) {
      return Invalid("the input '", port.name, "' is ", port.type.ToString(),
                     ", but the data is ", tensor.type().ToString(),
                     "; save it with .astype(", NumPyNameOf(port.type.element),
                     ")");
    }
    values_[position] = tensor;
    sources_[position] = path;
    return absl::OkStatus();
  }

  const std::vector<Port>& ports_;
  const InputNames names_;
  std::vector<std::optional<Tensor>> values_;
  std::vector<std::string> sources_;
};

}  // namespace

absl::StatusOr<std::vector<Tensor>> GatherInputs(
    const Signature& signature, const InputArguments& arguments) {
  GivenInputs given(signature.inputs);
  for (const std::string& file : arguments.files) {
    GRAFT_RETURN_IF_ERROR(given.Add(file));
  }
  if (arguments.random) {
    return FillAtRandom(signature, given.values(), arguments.dims,
                        arguments.seed);
  }
  std::vector<Tensor> inputs;
  std::vector<Port> missing;
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    const Port& port = signature.inputs[i];
    const std::optional<Tensor>& value =
        given.values()[i] ? given.values()[i] : port.default_value;
    if (value) {
      inputs.push_back(*value);
    } else {
      missing.push_back(port);
    }
  }
  if (missing.empty()) return inputs;
  return Invalid("no value for the input", missing.size() == 1 ? " " : "s ",
                 ListPorts(missing),
                 "; pass --input NAME=F.npy, --input F.npz or --random-inputs");
}

}  // namespace graft::command
