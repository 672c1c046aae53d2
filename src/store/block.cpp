#include "store/block.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <mutex>

namespace herdgate::store {
namespace {

// Below this size, copying is no slower than sendfile.
constexpr std::size_t min_file_body_size = std::size_t{256} * 1024;
constexpr std::size_t max_mappings = 30'000;  // Linux allows a process 65,530.

std::atomic<off_t> next_offset = 0;
std::atomic<std::size_t> mapping_count = 0;

// One sparse file holds all mapped bodies. Offsets are never reused, since sockets may still reference the
// pages of a destroyed block and would send another body. Returns -1 if the file cannot be created.
int get_body_file() {
  static const int descriptor = [] {
    rlimit limit{};
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY) return -1;
    return memfd_create("herdgate-bodies", MFD_CLOEXEC);
  }();
  return descriptor;
}

std::size_t round_up_to_pages(std::size_t size) {
  static const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  return (size + page - 1) / page * page;
}

// A block shares no page with a neighbour, not even a huge one: the kernel frees a part of a page by zeroing
// it in place, under any socket that is still sending it.
off_t get_file_span(std::size_t capacity) {
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  return static_cast<off_t>((capacity / huge_page + 1) * huge_page);
}

void punch_hole(off_t offset, std::size_t capacity) {
  fallocate(get_body_file(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, get_file_span(capacity));
}

// The file cannot reuse heap memory that eviction has freed, so the heap is trimmed whenever the file has
// grown by 1/16 of the stored bytes.
void update_file_usage(std::ptrdiff_t change, const MemoryBudget& budget) {
  constexpr std::ptrdiff_t min_trim_growth = std::ptrdiff_t{2} << 20U;
  static std::mutex mutex;
  static std::ptrdiff_t growth = 0;
  {
    const std::scoped_lock lock{mutex};
    growth = std::max<std::ptrdiff_t>(growth + change, 0);
    if (growth < std::max(min_trim_growth, static_cast<std::ptrdiff_t>(budget.stored / 16))) return;
    growth = 0;
  }
  malloc_trim(0);
}

}  // namespace

Block::Block(MemoryBudget& budget, std::size_t capacity, bool is_in_file)
    : capacity_{static_cast<std::uint32_t>(capacity)}, is_in_file_{is_in_file}, budget_{budget} {
  budget_.bodies += get_memory_size();
}

Block::MutablePtr Block::make(MemoryBudget& budget, std::size_t capacity) {
  return new (TrailingBytes{capacity}) Block{budget, capacity, false};
}

BlockPtr Block::copy_from(MemoryBudget& budget, std::string_view bytes) {
  MutablePtr block = make(budget, bytes.size());
  block->append(bytes);
  return block;
}

bool Block::should_move_to_file() const {
  return !is_in_file_ && size_ >= min_file_body_size;
}

BlockPtr Block::copy_to_file() const {
  if (mapping_count >= max_mappings || get_body_file() < 0) return nullptr;
  const auto offset = next_offset.fetch_add(get_file_span(size_));
  void* mapped = pwrite(get_body_file(), get_trailing_bytes(), size_, offset) == static_cast<ssize_t>(size_)
                     ? mmap(nullptr, size_, PROT_READ, MAP_SHARED | MAP_POPULATE, get_body_file(), offset)
                     : MAP_FAILED;
  if (mapped == MAP_FAILED) {
    punch_hole(offset, size_);
    return nullptr;
  }
  MutablePtr copy = new (TrailingBytes{sizeof(Mapping)}) Block{budget_, size_, true};
  ::new (copy->get_trailing_bytes()) Mapping{static_cast<char*>(mapped), offset};
  copy->size_ = size_;
  ++mapping_count;
  update_file_usage(size_, budget_);
  return copy;
}

Block::~Block() {
  budget_.bodies -= get_memory_size();
  if (!is_in_file_) return;
  munmap(mapping().data, capacity_);
  punch_hole(mapping().offset, capacity_);
  --mapping_count;
  update_file_usage(-static_cast<std::ptrdiff_t>(capacity_), budget_);
}

http::FileLocation Block::get_file_location() const {
  return is_in_file_ ? http::FileLocation{get_body_file(), mapping().offset} : http::FileLocation{};
}

std::size_t Block::get_memory_size() const {
  if (is_in_file_) return get_allocation_size(sizeof(Block) + sizeof(Mapping)) + round_up_to_pages(capacity_);
  // Allows for heap fragmentation: small allocations split the free chunks that large ones leave.
  constexpr std::size_t min_fragmenting_size = std::size_t{64} * 1024;
  return get_allocation_size(sizeof(Block) + capacity_) +
         (capacity_ < min_fragmenting_size ? 0 : capacity_ / 16);
}

}  // namespace herdgate::store
