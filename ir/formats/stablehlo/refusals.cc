#include "graft/ir/formats/stablehlo/refusals.h"

#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace graft::stablehlo {
namespace {

struct Refusal {
  // Parts of names, where ^ is a name's start and $ its end.
  absl::string_view parts;
  absl::string_view reason;
};

constexpr Refusal kRefusals[] = {
    {"^!quant. .uniform_quantize$ .uniform_dequantize$",
     "quantised types are refused; export the model with float weights, or "
     "with i8 weights and an explicit scale"},
    {"^f8E ^f6E ^f4E",
     "floats of 8 bits or fewer are refused; convert to bf16 or f16"},
    {"^i2$ ^i4$ ^ui2$ ^ui4$ ^si2$ ^si4$",
     "sub-byte integers are refused; convert to i8 or ui8"},
    {"_callback ^@CallbackCustomCall$",
     "a callback needs Python; remove jax.debug.print, pure_callback and "
     "io_callback, set EQX_ON_ERROR=nan for Equinox, and pass throw=False to "
     "Diffrax"},
    {".token$ .create_token$ .after_all$ .infeed$ .outfeed$ .send$ .recv$",
     "tokens and transfers to the host are refused; remove ordered effects, "
     "such as jax.debug.print(ordered=True)"},
    {".all_gather$ .all_reduce$ .all_to_all$ .collective_ .reduce_scatter$ "
     ".partition_id$ .replica_id$ .cross-replica-sum$ .manual_computation$ "
     "^@SPMD ^@ragged_all_to_all$",
     "collectives need several devices; export for one, without pmap or "
     "shard_map"},
    {"geqrf geqp3 orgqr ungqr ormqr unmqr csrlsvqr ^@Qr$ "
     "^@ProductOfElementaryHouseholderReflectors$",
     "QR is refused; factor outside the program and pass the factors in, or "
     "solve with Cholesky or LU"},
    {"gesdd gesvd",
     "SVD is refused (pinv, lstsq and matrix_rank use it); compute it outside "
     "the program and pass the factors in"},
    {"syev heev geev gees gehrd sytrd hetrd ^@Eigh$ hybrid_eig",
     "eigenvalues are refused; compute them outside the program and pass them "
     "in"},
    {"gtsv",
     "tridiagonal_solve is refused; write the recurrence with lax.scan, or "
     "solve the full matrix"},
    {"^@LuDecomposition$",
     "this file was lowered for a TPU; export it for cpu or cuda"},
    {"^chlo.ragged_dot$", "export with jax.export, which expands it"},
    {".broadcast$ .einsum$ .unary_einsum$ .torch_index_select$ "
     ".set_dimension_size$",
     "it is not in StableHLO's specification; use broadcast_in_dim, "
     "dot_general, reduce or gather, with sizes that follow from the inputs' "
     "shapes"},
};

}  // namespace

std::optional<absl::string_view> ReasonForRefusing(absl::string_view what) {
  const std::string anchored = absl::StrCat("^", what, "$");
  for (const Refusal& refusal : kRefusals) {
    for (const absl::string_view part : absl::StrSplit(refusal.parts, ' ')) {
      if (absl::StrContains(anchored, part)) return refusal.reason;
    }
  }
  return std::nullopt;
}

}  // namespace graft::stablehlo
