#pragma once

#include "cache/fill_context.hpp"

namespace herdgate::cache {

// A fill's last stage: makes an entry from a response, streams its body to the readers, and stores it.
class EntryWriter {
 public:
  EntryWriter(FillContext& fill, origin::Fetch& fetch, Waker& owner)
      : fill_{fill}, fetch_{fetch}, owner_{owner} {}
  EntryWriter(const EntryWriter&) = delete;
  EntryWriter& operator=(const EntryWriter&) = delete;
  ~EntryWriter();

  // Gives the leader its result, and completes the flight if `response` is shareable.
  // With `is_revalidated`, the body is that of the flight's stale entry.
  void start(http::Head& response, const policy::Cacheability& cacheability, bool is_revalidated);
  // Returns true once the body is complete or abandoned.
  bool advance();

 private:
  store::Entry::MutablePtr make_entry(http::Head& response, const policy::Cacheability& cacheability,
                                      FillResult& result);
  void start_streaming(std::optional<std::size_t> length);
  void share_entry();
  void evict_stale_entry(bool is_stored);
  void report_too_large();
  bool try_reserve(std::size_t size);
  void stream_body();
  void complete_body();
  void abandon_body(bool has_origin_failed);

  FillContext& fill_;
  origin::Fetch& fetch_;
  Waker& owner_;
  store::Entry::MutablePtr entry_;
  std::optional<Notifier> notifier_;
  std::optional<net::Timer> timer_;
  std::shared_ptr<coalesce::BroadcastBuffer> buffer_;  // Null if the body arrived with the headers.
  TimePoint read_deadline_;                            // Applies while the buffer has no readers.
  std::size_t size_ = 0;
  bool is_streaming_ = false;
  bool is_retaining_ = true;
  bool is_storable_ = false;
};

}  // namespace herdgate::cache
