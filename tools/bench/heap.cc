#include "tools/bench/heap.h"

#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <new>

namespace graft::bench {
namespace {

thread_local Heap heap;

void* Counted(void* memory) {
  if (memory == nullptr) throw std::bad_alloc();
  ++heap.allocations;
  heap.bytes += static_cast<int64_t>(malloc_usable_size(memory));
  heap.peak_bytes = std::max(heap.peak_bytes, heap.bytes);
  return memory;
}

void Release(void* memory) {
  heap.bytes -= static_cast<int64_t>(malloc_usable_size(memory));
  std::free(memory);
}

}  // namespace

Heap& ThreadHeap() { return heap; }

}  // namespace graft::bench

// The standard library's other forms call these.
void* operator new(size_t bytes) {
  return graft::bench::Counted(std::malloc(bytes));
}
void* operator new(size_t bytes, std::align_val_t alignment) {
  return graft::bench::Counted(memalign(static_cast<size_t>(alignment), bytes));
}
void operator delete(void* memory) noexcept { graft::bench::Release(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept {
  graft::bench::Release(memory);
}
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept {
  graft::bench::Release(memory);
}
