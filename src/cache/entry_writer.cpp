#include "cache/entry_writer.hpp"

#include "policy/body_retention.hpp"
#include "policy/location.hpp"
#include "policy/response_headers.hpp"
#include "policy/trailers.hpp"
#include "store/tags.hpp"

namespace herdgate::cache {

using http::Name;
using BodyState = http::BodyChunk::State;

EntryWriter::~EntryWriter() {
  if (is_streaming_) buffer_->fail();
}

store::Entry::MutablePtr EntryWriter::make_entry(http::Head& response,
                                                 const policy::Cacheability& cacheability,
                                                 FillResult& result) {
  if (cacheability.selector && response.has({Name::other, Name::authorization})) {
    response.remove_if([&](const http::Field& field) {
      if (!policy::is_for_leader_only(field, *fill_.request, *cacheability.selector)) return false;
      if (!result.leader_fields) result.leader_fields = std::make_unique<http::Head>();
      result.leader_fields->add(field.id, field.name, field.value);
      return true;
    });
  }
  policy::rewrite_origin_urls(response, *fill_.request);
  thread_local std::string head;
  head.clear();
  response.write_response(head, store::tag_headers | Name::age);
  store::Tags tags;
  // A 304 need not repeat the tags of the entry that it validates.
  if (result.is_revalidated && !response.has(store::tag_headers))
    tags.assign_range(fill_.flight->stale_entry->tags());
  tags.append_range(store::get_route_tags(*fill_.request, &policy::RouteSettings::tags));
  store::add_response_tags(tags, response);

  auto entry = store::Entry::make(head, tags);
  entry->status = static_cast<std::uint16_t>(response.status);
  entry->selector = cacheability.selector;
  entry->freshness = cacheability.freshness;
  entry->fetched_at = fetch_.timing().sent;
  entry->fetch_time = fetch_.timing().received - entry->fetched_at;
  entry->id = generate_random_number();
  return entry;
}

void EntryWriter::start(http::Head& response, const policy::Cacheability& cacheability, bool is_revalidated) {
  FillResult result{
      .origin_time = fetch_.get_latency(), .reason = cacheability.reason, .is_revalidated = is_revalidated};
  const auto length = fetch_.get_content_length();
  entry_ = make_entry(response, cacheability, result);
  is_storable_ = cacheability.is_storable;

  // Most bodies arrive with their headers and need no buffer. Only a buffer carries trailers.
  const http::BodyChunk chunk = fetch_.peek();
  const bool has_trailers = fetch_.get_trailers() != nullptr;
  if (is_revalidated) {
    entry_->body = fill_.flight->stale_entry->body;
  } else if (!has_trailers && chunk.state == BodyState::complete &&
             chunk.bytes.size() <= fill_.worker->settings().cache.max_object) {
    entry_->body = store::Block::copy_from(fill_.worker->coalescer.budget(), chunk.bytes);
    fetch_.consume(chunk.bytes.size());
  } else {
    start_streaming(length);
  }
  if (fill_.leader != nullptr) {
    auto reader =
        buffer_ ? buffer_->open_reader(fill_.leader->signal(), coalesce::Recipient::leader) : nullptr;
    result.response =
        coalesce::CachedResponse{entry_, std::move(reader), coalesce::CachedResponse::Source::own_fetch};
    result.is_stored = is_storable_ && is_retaining_ && !has_trailers &&
                       !fill_.worker->coalescer.purges().is_purged_since(
                           fill_.flight->purge_sequence, fill_.request->key.text, entry_->tags());
    fill_.deliver(std::move(result));
  }
  if (cacheability.response_class == policy::ResponseClass::shareable) {
    share_entry();
  } else if (is_storable_ && !buffer_) {
    fill_.shard().commit_entry(*fill_.flight, *fill_.request, entry_);
  }
}

void EntryWriter::start_streaming(std::optional<std::size_t> length) {
  notifier_.emplace(fill_.worker->loop.mailbox(), owner_);
  buffer_ = std::make_shared<coalesce::BroadcastBuffer>(fill_.worker->coalescer.budget(), length,
                                                        notifier_->signal());
  is_retaining_ = try_reserve(length.value_or(0));
  if (is_retaining_) {
    buffer_->reserve();
  } else {
    buffer_->stop_retaining();
  }
  read_deadline_ =
      policy::get_read_deadline(entry_->freshness, fill_.request->route->settings, fetch_.timing().received);
  is_streaming_ = true;
}

void EntryWriter::share_entry() {
  using enum coalesce::ShareableOutcome::Storage;
  const auto now = fetch_.timing().received;
  // A storable body that is still streaming replaces the stale entry only once it is complete.
  if (!is_storable_ || !buffer_) evict_stale_entry(is_storable_);
  if (fill_.lease) fill_.lease->set_response_selector(entry_->selector);
  const auto storage = !is_retaining_ ? too_large : is_storable_ ? stored : not_stored;
  fill_.complete_flight(coalesce::ShareableOutcome{entry_, storage, buffer_}, now);
  if (!is_retaining_) {
    report_too_large();
  } else if (fill_.lease && buffer_) {
    // Other replicas get only a complete body, and this one may be endless.
    fill_.lease->set_abandon_deadline(now + fill_.request->route->settings.single_flight.wait_timeout);
  } else if (fill_.lease) {
    fill_.lease->finish(entry_, is_storable_);
  }
}

void EntryWriter::evict_stale_entry(bool is_stored) {
  fill_.evict_stale_if_replaced(
      {.status = entry_->status, .selector = is_stored ? entry_->selector.get() : nullptr});
}

void EntryWriter::report_too_large() {
  evict_stale_entry(false);
  fill_.shard().report_too_large(*fill_.flight, *fill_.request, Clock::now());
  if (fill_.lease) fill_.lease->abandon_lease();
}

bool EntryWriter::try_reserve(std::size_t size) {
  return size <= fill_.worker->settings().cache.max_object - size_ &&
         fill_.worker->coalescer.evict_to_fit(size);
}

bool EntryWriter::advance() {
  if (is_streaming_) stream_body();
  return !is_streaming_;
}

void EntryWriter::stream_body() {
  for (;;) {
    const auto demand = buffer_->get_demand(Clock::now(), read_deadline_);
    if (demand.kind == coalesce::BroadcastBuffer::Demand::Kind::none) return abandon_body(false);
    if (!timer_ && demand.poll_at != never) timer_.emplace(fill_.worker->loop, owner_);
    if (timer_) timer_->set(demand.poll_at);
    if (demand.kind == coalesce::BroadcastBuffer::Demand::Kind::pause) return;
    const http::BodyChunk chunk = fetch_.peek();
    if (chunk.state == BodyState::failed) return abandon_body(true);
    if (chunk.bytes.empty() && chunk.state == BodyState::incomplete) return;
    if (is_retaining_ && !fetch_.get_content_length() && !try_reserve(chunk.bytes.size())) {
      is_retaining_ = false;
      if (policy::should_set_too_large_marker(entry_->freshness, is_storable_)) report_too_large();
      buffer_->stop_retaining();
    }
    buffer_->append(chunk.bytes, chunk.state == BodyState::complete);
    fetch_.consume(chunk.bytes.size());
    size_ += chunk.bytes.size();
    if (chunk.state == BodyState::complete) return complete_body();
  }
}

// The entry is stored before any client can see its end, so that the client's next request finds it.
void EntryWriter::complete_body() {
  is_streaming_ = false;
  // Trailers may report that the body is incomplete, and an entry cannot hold them. So the response replaces
  // no stale entry, and other replicas must fetch their own.
  if (const http::Head* trailers = fetch_.get_trailers()) {
    fill_.shard().start_refresh_backoff(*fill_.flight, *fill_.request, false, Clock::now());
    if (fill_.lease) fill_.lease->abandon_lease();
    buffer_->finish(std::make_unique<coalesce::BroadcastTrailers>(
        *trailers, policy::select_shared_trailers(*trailers, *fill_.request)));
    return;
  }
  entry_->body = buffer_->take_complete_body();
  entry_->fetch_time = Clock::now() - entry_->fetched_at;
  if (entry_->body && is_storable_) {
    evict_stale_entry(true);
    fill_.shard().commit_entry(*fill_.flight, *fill_.request, entry_);
  }
  buffer_->finish();
  if (entry_->body && fill_.lease) fill_.lease->finish(entry_, is_storable_);
}

void EntryWriter::abandon_body(bool has_origin_failed) {
  fill_.shard().start_refresh_backoff(*fill_.flight, *fill_.request, has_origin_failed, Clock::now());
  fill_.lease.reset();
  fill_.flight.reset();  // First, so that no request joins a failed buffer.
  buffer_->fail();
  is_streaming_ = false;
}

}  // namespace herdgate::cache
