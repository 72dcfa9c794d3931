// The op table, but for the rows in elementwise_ops.inc:
//
//   GRAFT_OP(Name, mnemonic, Operands(least, most), Regions(least, most),
//            traits, attributes...)
//
// infer::Name is the op's type inference, and the interpreter has its meaning
// under the same Name. Ops without a comment are StableHLO's.

// clang-format off

// ---- Elementwise ops with attributes or mixed types.

// Between integers and floats of one width; see reinterpret.
GRAFT_OP(BitcastConvert, "bitcast_convert", Operands(1), Regions(0), kElementwise | kNeedsType)
GRAFT_OP(Compare, "compare", Operands(2), Regions(0), kElementwise,
         Required("comparison_direction", kString, "EQ NE GE GT LE LT"),
         Optional("compare_type", kString, "FLOAT TOTALORDER SIGNED UNSIGNED"))
GRAFT_OP(Convert, "convert", Operands(1), Regions(0), kElementwise | kNeedsType)
GRAFT_OP(ReducePrecision, "reduce_precision", Operands(1), Regions(0), kElementwise | kComposite,
         Required("exponent_bits", kInt), Required("mantissa_bits", kInt))
GRAFT_OP(Select, "select", Operands(3), Regions(0), kElementwise)

// ---- Ops on each element that are not simply elementwise.

// It always maps over all the dimensions.
GRAFT_OP(MapRegion, "map", Operands(1, kMany), Regions(1), kComposite)
// StableHLO's bitcast_convert between any types. The narrower side has one more
// dimension, last, whose first element has the lowest bits. A bool is one bit.
GRAFT_OP(Reinterpret, "reinterpret", Operands(1), Regions(0), kComposite | kNeedsType)

// ---- Tensors.

GRAFT_OP(BroadcastInDim, "broadcast_in_dim", Operands(1), Regions(0), kMovesData | kNeedsType,
         Optional("broadcast_dimensions", kInts))
GRAFT_OP(Concatenate, "concatenate", Operands(1, kMany), Regions(0), kMovesData,
         Required("dimension", kInt))
GRAFT_OP(Constant, "constant", Operands(0), Regions(0), 0,
         Required("value", kTensor))
// An i32[].
GRAFT_OP(GetDimensionSize, "get_dimension_size", Operands(1), Regions(0), kComposite,
         Required("dimension", kInt))
// The value of an index expression, wrapped to an integer type: a scalar, or a
// vector if there is a lane.
GRAFT_OP(IndexValue, "index_value", Operands(0), Regions(0), kNeedsType,
         Optional("lane", kVariable), Required("value", kIndex))
GRAFT_OP(Iota, "iota", Operands(0), Regions(0), kNeedsType,
         Required("iota_dimension", kInt))
GRAFT_OP(Pad, "pad", Operands(2), Regions(0), kMovesData,
         Required("edge_padding_low", kIndexes), Required("edge_padding_high", kIndexes),
         Optional("interior_padding", kInts))
// The initial values count exactly once. A sum or product of f16 or bf16
// accumulates in f32.
GRAFT_OP(Reduce, "reduce", Operands(2, kMany), Regions(1), 0,
         Required("dimensions", kInts))
// reindex(x, fill, indices...): the element of x `at`, or `fill` if that is out
// of bounds or one of `where` is negative. The variables are the result's
// position, and then the indices: each an integer scalar, or the element at
// that position, clamped into its variable's range.
// Where a divisor in `at` or `where` is not positive, it gives `fill` too.
GRAFT_OP(Reindex, "reindex", Operands(2, kMany), Regions(0), kMovesData,
         Optional("variables", kVariables), Optional("at", kIndexes), Optional("where", kIndexes))
// Either side may be unranked.
GRAFT_OP(Reshape, "reshape", Operands(1), Regions(0), kMovesData | kNeedsType)
GRAFT_OP(Reverse, "reverse", Operands(1), Regions(0), kMovesData,
         Required("dimensions", kInts))
GRAFT_OP(Slice, "slice", Operands(1), Regions(0), kMovesData,
         Required("start_indices", kIndexes), Required("limit_indices", kIndexes),
         Optional("strides", kInts))
GRAFT_OP(Transpose, "transpose", Operands(1), Regions(0), kMovesData,
         Required("permutation", kInts))
// An absent transpose_a is NO_TRANSPOSE.
GRAFT_OP(TriangularSolve, "triangular_solve", Operands(2), Regions(0), 0,
         Required("left_side", kBool), Required("lower", kBool), Optional("unit_diagonal", kBool),
         Optional("transpose_a", kString, "NO_TRANSPOSE TRANSPOSE ADJOINT"))

// ---- Indexing, windows and sorting.

GRAFT_OP(DynamicSlice, "dynamic_slice", Operands(1, kMany), Regions(0), kComposite,
         Optional("slice_sizes", kIndexes))
GRAFT_OP(DynamicUpdateSlice, "dynamic_update_slice", Operands(2, kMany), Regions(0), kComposite)
GRAFT_OP(Gather, "gather", Operands(2), Regions(0), kComposite,
         Optional("offset_dims", kInts), Optional("collapsed_slice_dims", kInts),
         Optional("operand_batching_dims", kInts), Optional("start_indices_batching_dims", kInts),
         Optional("start_index_map", kInts), Optional("index_vector_dim", kInt),
         Optional("slice_sizes", kIndexes), Optional("indices_are_sorted", kBool))
// `padding` is flat: low and high for the first axis, then for the second, ...
GRAFT_OP(ReduceWindow, "reduce_window", Operands(2, kMany), Regions(1), kComposite,
         Optional("window_dimensions", kIndexes), Optional("window_strides", kInts),
         Optional("base_dilations", kInts), Optional("window_dilations", kInts),
         Optional("padding", kIndexes))
// Updates apply in the row-major order of their indices.
GRAFT_OP(Scatter, "scatter", Operands(3, kMany), Regions(1), kComposite,
         Optional("update_window_dims", kInts), Optional("inserted_window_dims", kInts),
         Optional("input_batching_dims", kInts), Optional("scatter_indices_batching_dims", kInts),
         Optional("scatter_dims_to_operand_dims", kInts), Optional("index_vector_dim", kInt),
         Optional("indices_are_sorted", kBool), Optional("unique_indices", kBool))
// Both regions fold in row-major order. Padding is never selected.
GRAFT_OP(SelectAndScatter, "select_and_scatter", Operands(3), Regions(2), kComposite,
         Optional("window_dimensions", kIndexes), Optional("window_strides", kInts),
         Optional("padding", kIndexes))
// Always stable.
GRAFT_OP(Sort, "sort", Operands(1, kMany), Regions(1), kComposite,
         Required("dimension", kInt), Optional("is_stable", kBool))
// CHLO's: the k largest along the last axis, in total order, and their i32
// positions. Of equal elements, the earlier comes first.
GRAFT_OP(TopK, "top_k", Operands(1), Regions(0), kComposite,
         Required("k", kIndex))

// ---- Linear algebra. See ir/linear_algebra.h.

// The other triangle is not read, and is zero in the result. A matrix that is
// not positive definite gives a triangle of NaN.
GRAFT_OP(Cholesky, "cholesky", Operands(1), Regions(0), 0,
         Optional("lower", kBool))
// `padding` is low, then high, for each spatial dimension in turn, and
// `window_reversal` is 0 or 1 for each. Types are as for dot_general.
GRAFT_OP(Convolution, "convolution", Operands(2), Regions(0), kComposite,
         Optional("input_batch_dimension", kInt), Optional("input_feature_dimension", kInt),
         Optional("input_spatial_dimensions", kInts),
         Optional("kernel_input_feature_dimension", kInt), Optional("kernel_output_feature_dimension", kInt),
         Optional("kernel_spatial_dimensions", kInts),
         Optional("output_batch_dimension", kInt), Optional("output_feature_dimension", kInt),
         Optional("output_spatial_dimensions", kInts),
         Optional("window_strides", kInts), Optional("padding", kIndexes),
         Optional("lhs_dilation", kInts), Optional("rhs_dilation", kInts), Optional("window_reversal", kInts),
         Optional("feature_group_count", kInt), Optional("batch_group_count", kInt),
         Optional("preferred_element_type", kString))
// The result has the `preferred_element_type`, such as "f32", or else that of
// both operands. Floats are summed in the widest of the three, and at least f32.
GRAFT_OP(DotGeneral, "dot_general", Operands(2), Regions(0), 0,
         Optional("lhs_batching_dimensions", kInts), Optional("rhs_batching_dimensions", kInts),
         Optional("lhs_contracting_dimensions", kInts), Optional("rhs_contracting_dimensions", kInts),
         Optional("preferred_element_type", kString))
GRAFT_OP(Fft, "fft", Operands(1), Regions(0), kComposite,
         Required("fft_type", kString, "FFT IFFT RFFT IRFFT"), Required("fft_length", kInts))
// Factors with partial pivoting. The results are L, below its unit diagonal,
// and U in one matrix; and for each step k the row, from 0, that it swapped
// with row k, as i32. A singular matrix leaves a zero on U's diagonal.
GRAFT_OP(Lu, "lu", Operands(1), Regions(0), 0)
// The numbers from 0 to permutation_size after the swaps that lu returns. A
// swap with a row that does not exist is skipped.
GRAFT_OP(LuPivotsToPermutation, "lu_pivots_to_permutation", Operands(1), Regions(0), 0,
         Required("permutation_size", kIndex))

// gemm(a, b, c) sets c, as [batch, m, n], to the products of a, as [batch, m, k], and b, as
// [batch, k, n]. The strides place the elements of a and b in their buffers; a matrix's rows or
// its columns must be contiguous. Only CUDA takes halves: c is then f32 if it `widens`.
GRAFT_OP(Gemm, "gemm", Operands(3), Regions(0), kHasEffects | kLibraryCall,
         Required("m", kIndex), Required("n", kIndex), Required("k", kIndex), Required("batch", kIndex),
         Required("a_strides", kIndexes), Required("b_strides", kIndexes), Optional("widens", kBool))
// getrf(a, pivots, info) does as lu, in place in `batch` column-major matrices
// of m rows and n columns, but counts rows from 1. Each matrix has an i32 in
// info, for the library's own use.
GRAFT_OP(Getrf, "getrf", Operands(3), Regions(0), kHasEffects | kLibraryCall,
         Required("m", kIndex), Required("n", kIndex), Required("batch", kIndex))
// potrf(a, info) does as cholesky, in place in `batch` matrices of order n: it
// zeroes the other triangle, and makes a factor that fails all NaN. Each matrix
// has an i32 in info, for the library's own use.
GRAFT_OP(Potrf, "potrf", Operands(2), Regions(0), kHasEffects | kLibraryCall,
         Optional("lower", kBool), Required("n", kIndex), Required("batch", kIndex))

// ---- Random numbers.

// Draws between, or with the mean and deviation of, two scalars. The shape is
// the result type's.
GRAFT_OP(Rng, "rng", Operands(2), Regions(0), kComposite | kNeedsType | kHasEffects,
         Required("rng_distribution", kString, "UNIFORM NORMAL"))
// Maps a state to the next state and to random bits, as XLA does. Both results'
// types must be given.
GRAFT_OP(RngBitGenerator, "rng_bit_generator", Operands(1), Regions(0), kComposite | kNeedsType,
         Required("rng_algorithm", kString, "DEFAULT PHILOX THREE_FRY"))
// Adds `delta`, or else the operand (an integer scalar, read as unsigned), to
// the global rng_state. Returns the old value, most significant word first.
GRAFT_OP(RngGetAndUpdateState, "rng_get_and_update_state", Operands(0, 1), Regions(0), kNeedsType | kHasEffects,
         Optional("delta", kInt))

// ---- Functions and regions.

// The callee's symbols are bound from the operands' shapes.
GRAFT_OP(Call, "call", Operands(0, kMany), Regions(0), kHasEffects,
         Required("callee", kString))
// Ends every block.
GRAFT_OP(Return, "return", Operands(0, kMany), Regions(0), kTerminator)

// ---- Control flow. Regions see the values around them.
//
// After fusion these ops carry and return nothing, as their regions work on
// buffers, and an index or a condition is a buffer of one element.

GRAFT_OP(Case, "case", Operands(1), Regions(1, kMany), kControl)
GRAFT_OP(If, "if", Operands(1), Regions(2), kControl | kComposite)
// A while whose body runs `count` times, or not at all if that is negative.
GRAFT_OP(Repeat, "repeat", Operands(0, kMany), Regions(1), kControl,
         Required("count", kIndex))
// Exchanges the contents of two allocs of one size. Compiled code exchanges
// their addresses.
GRAFT_OP(Swap, "swap", Operands(2), Regions(0), kHasEffects)
// Its regions are the condition and the body. Only fusion sets `freezes`: see frozen_loops.h.
GRAFT_OP(While, "while", Operands(0, kMany), Regions(2), kControl, Optional("freezes", kBool))

// ---- Buffers.

// A new buffer, of zeros unless `uninitialized`. Inside a kernel, a buffer with
// no `space` is private to the thread. A "shared" one belongs to a CUDA block.
// A "register" one has a first dimension that is always indexed by the thread
// of the group, and each thread holds only its own part. `reason` tells people
// why fusion did not do without the buffer.
GRAFT_OP(Alloc, "alloc", Operands(0), Regions(0), kNeedsType | kAllocates,
         Optional("uninitialized", kBool), Optional("space", kString, "shared register"),
         Optional("reason", kString))
// A new, writable buffer that holds the tensor.
GRAFT_OP(Copy, "copy", Operands(1), Regions(0), kAllocates)
// The buffer of one of the module's globals.
GRAFT_OP(Global, "global", Operands(0), Regions(0), 0,
         Required("name", kString))
// The tensor as a read-only buffer.
GRAFT_OP(ToBuffer, "to_buffer", Operands(1), Regions(0), 0)
// The buffer's contents. Nothing may write to the buffer afterwards.
GRAFT_OP(ToTensor, "to_tensor", Operands(1), Regions(0), kReadsMemory)
// The front of the same memory, with another shape or element type.
GRAFT_OP(View, "view", Operands(1), Regions(0), kNeedsType)

// load(buffer) and store(value, buffer) touch the element `at` if each of `where`
// is at least 0; otherwise a load gives zero. With a `lane`, a variable from 0 to
// a constant, they do so for each of its values, on a vector: a store may then
// take a scalar, and load(offsets, buffer) adds an i32 to each lane's place.
// Hints: a later load is `prefetch` elements on; `streaming` > 0 skips the caches.
GRAFT_OP(Load, "load", Operands(1, 2), Regions(0), kReadsMemory,
         Optional("lane", kVariable), Optional("at", kIndexes), Optional("where", kIndexes), Optional("prefetch", kInt))
GRAFT_OP(Store, "store", Operands(2), Regions(0), kHasEffects,
         Optional("lane", kVariable), Optional("at", kIndexes), Optional("where", kIndexes),
         Optional("streaming", kIndex))

// trsm(a, b): a library call that solves in place in b, with alpha 1. The
// flags, m and n describe the matrices as triangular_solve sees them; a layout
// (row_major if absent) says how each lies in its buffer. ADJOINT needs equal
// layouts. With shared_a, one matrix serves the whole batch.
GRAFT_OP(Trsm, "trsm", Operands(2), Regions(0), kHasEffects | kLibraryCall,
         Required("left_side", kBool), Required("lower", kBool), Optional("unit_diagonal", kBool),
         Optional("transpose_a", kString, "NO_TRANSPOSE TRANSPOSE ADJOINT"),
         Required("m", kIndex), Required("n", kIndex), Required("batch", kIndex),
         Optional("a_layout", kString, "row_major column_major"),
         Optional("b_layout", kString, "row_major column_major"), Optional("shared_a", kBool))

// ---- Loops. See ir/loop.h.

// Names an integer scalar, as a run-time value, for the rest of the block.
GRAFT_OP(BindIndex, "bind_index", Operands(1), Regions(0), kHasEffects,
         Required("variable", kVariable))
// Fails the call with `message` if all of `where` hold (are at least 0) and one
// of `that` does not, for any lane. Compiled code runs on to its end first.
GRAFT_OP(Check, "check", Operands(0), Regions(0), kHasEffects,
         Optional("lane", kVariable), Required("that", kIndexes), Optional("where", kIndexes),
         Required("message", kString))
// One variable, in order. Operands are the carried values' first values, the
// body maps them to the next, and the results are the last.
GRAFT_OP(For, "for", Operands(0, kMany), Regions(1), kLoop,
         Required("variables", kVariables), Optional("steps", kIndexes),
         Optional("tags", kStrings, "serial unroll"))
GRAFT_OP(Loop, "loop", Operands(0, kMany), Regions(1, 2), kLoop,
         Optional("variables", kVariables), Optional("steps", kIndexes),
         Optional("iterators", kStrings, "parallel reduction"),
         Optional("tags", kStrings, "serial unroll block group thread"),
         Optional("inputs", kInt), Optional("outputs", kInt))
// Independent iterations, in any order.
GRAFT_OP(Parallel, "parallel", Operands(0), Regions(1), kLoop,
         Required("variables", kVariables), Optional("steps", kIndexes),
         Optional("tags", kStrings, "serial unroll block group thread"))
// Runs its first region if each expression in `where` is at least 0, and
// otherwise its second, if any. Outside a kernel it picks a variant by size.
GRAFT_OP(When, "when", Operands(0), Regions(1, 2), 0,
         Required("where", kIndexes))

// ---- Scheduled code.

// Waits for the block's threads and their writes. Nothing to the interpreter.
GRAFT_OP(Barrier, "barrier", Operands(0), Regions(0), kScheduled | kHasEffects)
// One element of a vector.
GRAFT_OP(ExtractLane, "extract_lane", Operands(1), Regions(0), kScheduled,
         Required("position", kInt))
// Combines the elements of register buffers, one element for each thread of the
// group, with a region like reduce's. Every thread gets the scalar results.
GRAFT_OP(GroupReduce, "group_reduce", Operands(1, kMany), Regions(1), kScheduled | kReadsMemory)
// One launch, whose parameters are the buffers and symbols that it uses. If it
// has a loop tagged "block", that loop has one variable, from 0 in steps of 1,
// and is all that the body holds but for pure ops: its iterations are CUDA's
// blocks, or the tasks that CPU threads share. Otherwise there is one block.
//
// A CUDA block has `groups` groups of `group_size` threads (1 if absent). A
// loop tagged "group" or "thread" has one variable, from 0 to at most that
// number; each group or thread runs its own iteration. All threads run alike
// whatever is outside those loops.
//
// `work` estimates the cycles of one CPU core. With `narrow_indices`, all index
// arithmetic fits 32 bits. `schedule` is for people to read.
GRAFT_OP(Kernel, "kernel", Operands(0), Regions(1), kScheduled,
         Optional("groups", kInt), Optional("group_size", kInt), Optional("work", kIndex),
         Optional("narrow_indices", kBool), Optional("schedule", kString))
// A vector like its two operands, whose lane i is lane lanes[i] of both joined.
GRAFT_OP(Shuffle, "shuffle", Operands(2), Regions(0), kScheduled,
         Required("lanes", kInts))

// clang-format on
