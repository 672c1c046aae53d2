#pragma once

#include <cstddef>
#include <new>

namespace herdgate::store {

struct TrailingBytes {
  std::size_t size;
};

// An object followed by bytes in the same allocation: `new (TrailingBytes{size}) T`. For a small response,
// separate allocations would use a third more memory.
template <class T>
class WithTrailingBytes {
 public:
  static void* operator new(std::size_t size, TrailingBytes trailing) {
    return ::operator new(size + trailing.size);
  }
  static void operator delete(void* object) { ::operator delete(object); }
  static void operator delete(void* object, TrailingBytes /*trailing*/) { ::operator delete(object); }

 protected:
  char* get_trailing_bytes() { return reinterpret_cast<char*>(static_cast<T*>(this) + 1); }
  const char* get_trailing_bytes() const {
    return reinterpret_cast<const char*>(static_cast<const T*>(this) + 1);
  }

 private:
  friend T;
  WithTrailingBytes() = default;
};

}  // namespace herdgate::store
