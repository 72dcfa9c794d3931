#include "graft/rewrite/lowerings/random/globals.h"

#include "graft/ir/status.h"

namespace graft {

absl::StatusOr<Value> UseGlobal(const Global& global, Builder& builder) {
  const auto taken_by = [&](absl::string_view other) {
    return Invalid("this op needs a global '", global.name, "' of type ",
                   global.initial_value.type().ToString(),
                   ", but another symbol has that name: ", other,
                   "; rename it");
  };
  Module& module = builder.function().module();
  if (module.FindFunction(global.name)) return taken_by("a function");
  const Global* existing = module.FindGlobal(global.name);
  if (!existing) {
    module.globals().push_back(global);
  } else if (const Type type = existing->initial_value.type();
             type != global.initial_value.type()) {
    return taken_by(absl::StrCat("a global of type ", type.ToString()));
  }
  return builder.Make({Opcode::kGlobal, {}, {{"name", global.name}}});
}

}  // namespace graft
