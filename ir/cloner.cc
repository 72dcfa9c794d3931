#include "graft/ir/cloner.h"

#include "graft/ir/inference.h"
#include "graft/ir/status.h"

namespace graft {

void Cloner::Map(absl::Span<const Value> from, absl::Span<const Value> to) {
  for (size_t i = 0; i < from.size() && i < to.size(); ++i) Map(from[i], to[i]);
}

Value Cloner::operator()(Value value) const {
  const auto found = values_.find(value);
  return found == values_.end() ? value : found->second;
}

std::vector<Value> Cloner::operator()(absl::Span<const Value> values) const {
  std::vector<Value> mapped;
  mapped.reserve(values.size());
  for (const Value value : values) mapped.push_back((*this)(value));
  return mapped;
}

Index Cloner::operator()(const Index& index) const {
  return index.Substitute(substitution_);
}

Type Cloner::operator()(const Type& type) const {
  return type.WithShape(type.shape.Substitute(substitution_));
}

void Cloner::Clone(Op& op) {
  if (op.location().is_known()) builder_->set_location(op.location());
  if (hook_ && hook_(op)) return;

  // A declaration hides whatever its name stood for until now.
  for (const Index& variable : DeclaredVariables(op)) {
    const Atom& atom = *variable.AsAtom();
    if (!renames_variables_) {
      substitution_.erase(atom.name);
      continue;
    }
    const std::string name = builder_->function().NewName(atom.name);
    substitution_[atom.name] = Index::Of(
        Atom::Make(atom.kind, name, (*this)(atom.a), (*this)(atom.b)));
  }
  OpSpec spec = {op.opcode(), (*this)(op.operands()),
                 op.attributes().Substitute(substitution_)};
  if (op.Has(kNeedsType) || op.Is(Opcode::kCall)) {
    for (const Value result : op.results())
      spec.types.push_back((*this)(result.type()));
    if (op.Has(kElementwise)) spec.types[0].shape = spec.operands[0].shape();
  }
  for (int i = 0; i < op.num_regions(); ++i)
    spec.regions.push_back(CloneRegion(op.region(i)));
  const Op* copy = builder_->Create(std::move(spec));
  for (int i = 0; i < op.num_results(); ++i) {
    const Value result = copy != nullptr ? copy->result(i) : Value();
    result.set_name(op.result(i).name());
    Map(op.result(i), result);
  }
}

std::vector<Value> Cloner::Inline(const Block& block,
                                  absl::Span<const Value> arguments) {
  Map(block.arguments(), arguments);
  for (Op& op : block) {
    if (!op.Has(kTerminator)) Clone(op);
  }
  return (*this)(block.returned());
}

std::unique_ptr<Block> Cloner::CloneRegion(const Block& block) {
  std::vector<Type> types = TypesOf(block.arguments());
  const Op* owner = block.parent();
  for (size_t i = 0; i < types.size(); ++i) {
    // A loop's argument takes the shape of its operand, which may have changed.
    const bool follows_operand =
        owner != nullptr && (types[i].is_buffer || owner->Has(kControl));
    types[i] = follows_operand
                   ? types[i].WithShape((*this)(owner->operands()[i]).shape())
                   : (*this)(types[i]);
  }
  return builder_->Region(types, [&](absl::Span<const Value> arguments) {
    for (size_t i = 0; i < arguments.size(); ++i)
      arguments[i].set_name(block.arguments()[i].name());
    return Inline(block, arguments);
  });
}

absl::StatusOr<Module> CloneModule(const Module& module) {
  Module copy;
  copy.globals() = module.globals();
  // A call needs its callee's inputs, so those come first.
  for (const auto& function : module.functions()) {
    Function& twin = copy.AddFunction(function->name());
    twin.defaults() = function->defaults();
    for (const Requirement& requirement : function->requirements())
      twin.Require(requirement);
    Builder builder(twin);
    for (const Value input : function->inputs())
      builder.Input(input.name(), input.type());
  }
  for (size_t f = 0; f < module.functions().size(); ++f) {
    const Function& function = *module.functions()[f];
    Builder builder(*copy.functions()[f]);
    const std::vector<Value> outputs =
        Cloner(builder).Inline(function.body(), builder.function().inputs());
    for (size_t i = 0; i < outputs.size(); ++i)
      builder.Output(function.output_names()[i], outputs[i]);
    GRAFT_RETURN_IF_ERROR(builder.FinishFunction());
  }
  return copy;
}

}  // namespace graft
