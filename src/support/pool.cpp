#include "polyloom/pool.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <mutex>
#include <new>
#include <set>
#include <utility>

// Each thread keeps a list of free blocks for each size, and trades whole lists with a depot. The
// depot hands blocks out in the order of their addresses, however they came back. So what is made
// together lies together, and a pass over a kernel that exceeds the caches reads memory in order.
namespace polyloom {
namespace {

#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define POLYLOOM_CHECKS_ADDRESSES
#endif
#endif
#if defined(__SANITIZE_ADDRESS__) || defined(POLYLOOM_CHECKS_ADDRESSES)
constexpr size_t largest_block = 0;  // The sanitizer has to see each block.
#else
constexpr size_t largest_block = 512;
#endif
constexpr size_t block_step = 16;
constexpr size_t size_classes = largest_block / block_step + 1;
constexpr size_t list_bytes = 4096;

constexpr size_t page_bytes = size_t{16} << 10U;
constexpr size_t region_bytes = size_t{2} << 20U;  // A huge page.

struct FreeBlock {
  FreeBlock* next;
};

struct Shelf {
  FreeBlock* top = nullptr;
  size_t room = 0;             ///< How many more blocks `top` takes.
  FreeBlock* spare = nullptr;  ///< A full list, so that working at the brim takes no lock.
};

constinit thread_local std::array<Shelf, size_classes> shelves;
bool is_pooled(size_t bytes) { return bytes != 0 && bytes <= largest_block; }
size_t size_class_of(size_t bytes) { return (bytes + block_step - 1) / block_step; }
size_t list_length(size_t size_class) { return list_bytes / (size_class * block_step); }

/// The start of a page of blocks of one size.
struct alignas(64) Page {
  /// A bit for each step at which a free block starts.
  std::array<uint64_t, page_bytes / block_step / 64> is_free = {};
  size_t free = 0;
};

size_t blocks_per_page(size_t size_class) {
  return (page_bytes - sizeof(Page)) / (size_class * block_step);
}

constinit std::mutex depot_mutex;
/// A forked child lacks the thread that held the lock.
[[maybe_unused]] const int depot_survives_fork = pthread_atfork(
    [] { depot_mutex.lock(); }, [] { depot_mutex.unlock(); }, [] { depot_mutex.unlock(); });

class Depot {
 public:
  void deposit(FreeBlock* list, size_t size_class) {
    const size_t all = blocks_per_page(size_class);
    const std::lock_guard lock(depot_mutex);
    for (; list != nullptr; list = list->next) {
      const auto address = reinterpret_cast<uintptr_t>(list);
      auto* page = reinterpret_cast<Page*>(address / page_bytes * page_bytes);
      const size_t step = address % page_bytes / block_step;
      page->is_free[step / 64] |= uint64_t{1} << step % 64;
      if (++page->free == all / 4) roomy_[size_class].insert(page);
      if (page->free == all) unused_.insert(roomy_[size_class].extract(page));
    }
  }

  /// At least one block, and at most a full list.
  FreeBlock* withdraw(size_t size_class) {
    const std::lock_guard lock(depot_mutex);
    std::set<Page*>& pages = roomy_[size_class];
    if (pages.empty()) pages.insert(fresh_page(size_class));
    Page& page = **pages.begin();
    FreeBlock head{nullptr};
    FreeBlock* last = &head;
    size_t wanted = std::min(page.free, list_length(size_class));
    page.free -= wanted;
    for (size_t word = 0; wanted > 0; ++word) {
      for (uint64_t& bits = page.is_free[word]; bits != 0 && wanted > 0;
           bits &= bits - 1, --wanted) {
        const size_t step = 64 * word + std::countr_zero(bits);
        last = last->next =
            new (reinterpret_cast<std::byte*>(&page) + step * block_step) FreeBlock{};
      }
    }
    if (page.free == 0) pages.erase(pages.begin());
    return head.next;
  }

 private:
  Page* fresh_page(size_t size_class) {
    void* memory = unused_.empty() ? untouched_page() : unused_.extract(unused_.begin()).value();
    auto* page = new (memory) Page{.free = blocks_per_page(size_class)};
    for (size_t block = 0; block < page->free; ++block) {
      const size_t step = sizeof(Page) / block_step + block * size_class;
      page->is_free[step / 64] |= uint64_t{1} << step % 64;
    }
    return page;
  }

  void* untouched_page() {
    if (next_ == end_) {
      const bool is_first = end_ == nullptr;
      next_ =
          static_cast<std::byte*>(::operator new (region_bytes, std::align_val_t{region_bytes}));
      end_ = next_ + region_bytes;
      if (!is_first) madvise(next_, region_bytes, MADV_HUGEPAGE);
    }
    return std::exchange(next_, next_ + page_bytes);
  }

  std::array<std::set<Page*>, size_classes> roomy_;  ///< A page joins once a quarter of it is free.
  std::set<Page*> unused_;
  std::byte* next_ = nullptr;
  std::byte* end_ = nullptr;
};

/// Never destroyed: other statics free their blocks last.
Depot& depot() {
  static Depot& only = *new Depot;
  return only;
}

/// This thread's shelf, which goes to the depot when the thread ends.
Shelf& kept_shelf(size_t size_class) {
  struct Keeper {
    ~Keeper() {
      for (size_t each = 1; each < size_classes; ++each) {
        const Shelf shelf = std::exchange(shelves[each], {});
        depot().deposit(shelf.top, each);
        depot().deposit(shelf.spare, each);
      }
    }
  };
  thread_local const Keeper keeper;
  return shelves[size_class];
}

[[gnu::noinline]] void* allocate_from_next_list(size_t size_class) {
  Shelf& shelf = kept_shelf(size_class);
  FreeBlock* list = std::exchange(shelf.spare, nullptr);
  if (list == nullptr) list = depot().withdraw(size_class);
  shelf.top = list->next;
  shelf.room = 1;
  return list;
}

[[gnu::noinline]] void free_to_new_list(void* block, size_t size_class) {
  Shelf& shelf = kept_shelf(size_class);
  if (FreeBlock* full = std::exchange(shelf.spare, shelf.top)) depot().deposit(full, size_class);
  shelf.top = new (block) FreeBlock{nullptr};
  shelf.room = list_length(size_class) - 1;
}

}  // namespace

void* allocate_block(size_t bytes) {
  if (!is_pooled(bytes)) return ::operator new(bytes);
  Shelf& shelf = shelves[size_class_of(bytes)];
  if (shelf.top == nullptr) return allocate_from_next_list(size_class_of(bytes));
  ++shelf.room;
  return std::exchange(shelf.top, shelf.top->next);
}

void free_block(void* block, size_t bytes) noexcept {
  if (!is_pooled(bytes)) return ::operator delete(block);
  Shelf& shelf = shelves[size_class_of(bytes)];
  if (shelf.room == 0) return free_to_new_list(block, size_class_of(bytes));
  --shelf.room;
  shelf.top = new (block) FreeBlock{shelf.top};
}

}  // namespace polyloom
