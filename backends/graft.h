// All that a program needs to build or read a graph, compile it and run it.
// DLPack has a header of its own, graft/backends/dlpack.h.

#ifndef GRAFT_BACKENDS_GRAFT_H_
#define GRAFT_BACKENDS_GRAFT_H_

// IWYU pragma: begin_exports
#include "graft/backends/cancellation.h"
#include "graft/backends/compiled_file.h"
#include "graft/backends/emit.h"
#include "graft/backends/executable.h"
#include "graft/ir/builder.h"
#include "graft/ir/control_flow.h"
#include "graft/ir/element_ops.h"
#include "graft/ir/formats/json.h"
#include "graft/ir/formats/npy.h"
#include "graft/ir/formats/npz.h"
#include "graft/ir/formats/program.h"
#include "graft/ir/formats/safetensors.h"
#include "graft/ir/formats/stablehlo.h"
#include "graft/ir/formats/text.h"
#include "graft/ir/indexing_ops.h"
#include "graft/ir/linear_algebra.h"
#include "graft/ir/named_inputs.h"
#include "graft/ir/reindex.h"
#include "graft/ir/status.h"
#include "graft/ir/tensor.h"
#include "graft/ir/tensor_ops.h"
#include "graft/ir/view_of.h"
// IWYU pragma: end_exports

#endif  // GRAFT_BACKENDS_GRAFT_H_
