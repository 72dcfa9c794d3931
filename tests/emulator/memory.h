// Global and shared memory. Their addresses lie outside every process's address
// space, so the host crashes if it follows one, and a kernel's access is
// checked against the very array that its address came from.

#ifndef GRAFT_TESTS_EMULATOR_MEMORY_H_
#define GRAFT_TESTS_EMULATOR_MEMORY_H_

#include <cuda.h>

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

#include "tests/emulator/hardware.h"

namespace graft::emulator {

bool IsHostAddress(const void* address);

class GlobalMemory {
 public:
  // Up to 2 GiB, the memory is poisoned: it reads as NaN in every float type.
  CUresult Allocate(size_t bytes, CUdeviceptr& address);
  CUresult Free(CUdeviceptr address);
  int64_t live_allocations() const { return live_allocations_; }

  // Finds where the host keeps a range.
  CUresult Find(CUdeviceptr address, size_t bytes, char*& data);
  // The same for a kernel's access. No byte may be both read as kInput, through
  // a cache that writes don't reach, and written before EndKernel.
  CUresult Access(Memory memory, bool write, CUdeviceptr address, int bytes,
                  char*& data);
  void EndKernel();

 private:
  struct Deleter {
    void operator()(void* data) const { std::free(data); }
  };
  struct Allocation {
    size_t bytes = 0;
    std::unique_ptr<char, Deleter> data;  // Null once freed.
    std::unique_ptr<char, Deleter> uses;  // Of each byte, by this kernel.
  };

  // Addresses are never reused, so a stale one is always caught.
  std::vector<Allocation> allocations_;
  std::vector<size_t> used_by_kernel_;
  size_t bytes_in_use_ = 0;
  int64_t live_allocations_ = 0;
};

// That of one launch, for one block at a time.
class SharedMemory {
 public:
  void StartBlock();
  void PassBarrier() { ++epoch_; }
  uint64_t ArrayFor(const void* key, int bytes);
  // These fail if another thread has made a conflicting access since the latest
  // barrier, whichever of the two ran first.
  CUresult Read(int thread, uint64_t address, void* word, int bytes);
  CUresult Write(int thread, uint64_t address, const void* word, int bytes);

 private:
  // The threads that have read, or written, a byte in one epoch.
  struct Users {
    bool HasOtherThan(int thread, int64_t now) const;
    void Add(int thread, int64_t now);

    int64_t epoch = -1;
    int first = 0;
    bool several = false;
  };
  struct Byte {
    char value = 0;
    Users readers;
    Users writers;
  };
  struct Array {
    const void* key;
    std::vector<Byte> bytes;
  };

  static void Poison(Array& array);
  CUresult Find(uint64_t address, int bytes, Byte*& found);

  std::vector<Array> arrays_;
  int64_t epoch_ = 0;
};

}  // namespace graft::emulator

#endif  // GRAFT_TESTS_EMULATOR_MEMORY_H_
