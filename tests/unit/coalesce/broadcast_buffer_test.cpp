#include "coalesce/broadcast_buffer.hpp"

#include <doctest/doctest.h>

#include "unit/coalesce/wakeup_recorder.hpp"

namespace herdgate::coalesce {
namespace {

using Demand = BroadcastBuffer::Demand::Kind;
using BodyState = http::BodyChunk::State;

std::string drain(BroadcastReader& reader) {
  std::string text;
  for (auto chunk = reader.peek(); !chunk.bytes.empty(); chunk = reader.peek()) {
    text += chunk.bytes;
    reader.consume(chunk.bytes.size());
  }
  return text;
}

struct TwoReaders {
  static constexpr std::size_t window = std::size_t{512} * 1024;
  static constexpr TimePoint start{1h};

  store::MemoryBudget budget;
  WakeupRecorder producer, quick_owner, slow_owner;
  std::shared_ptr<BroadcastBuffer> buffer =
      std::make_shared<BroadcastBuffer>(budget, std::nullopt, producer.signal());
  std::unique_ptr<BroadcastReader> quick = buffer->open_reader(quick_owner.signal());
  std::unique_ptr<BroadcastReader> slow = buffer->open_reader(slow_owner.signal());

  void overfill() {
    buffer->stop_retaining();
    buffer->append(std::string(window, 'x'), false);
    REQUIRE(buffer->get_demand(start, never).kind == Demand::more);
    buffer->append("x", false);
    REQUIRE(buffer->get_demand(start, never).kind == Demand::pause);
  }
};

}  // namespace

TEST_CASE_FIXTURE(TwoReaders, "a retained body waits for no reader, and shows its end only once finished") {
  const std::string start_of_body(2 * window, 'x');
  buffer->append(start_of_body, false);
  CHECK(buffer->get_demand(start, never).kind == Demand::more);
  buffer->append("end", true);
  CHECK(drain(*quick).size() == start_of_body.size());
  CHECK(buffer->take_complete_body()->bytes().size() == start_of_body.size() + 3);
  buffer->finish();
  CHECK(quick_owner.was_woken());
  CHECK(drain(*quick) == "end");
  CHECK(quick->peek().state == BodyState::complete);
  CHECK((drain(*slow) == start_of_body + "end"));
}

TEST_CASE_FIXTURE(TwoReaders, "a request that follows the end of a body cannot join its fetch") {
  buffer->append("all", true);
  CHECK(buffer->open_reader(slow_owner.signal()));
  buffer->finish();
  CHECK_FALSE(buffer->open_reader(slow_owner.signal()));
}

TEST_CASE_FIXTURE(TwoReaders, "a reader that starves another is disconnected despite minimal progress") {
  overfill();
  CHECK_FALSE(buffer->open_reader(quick_owner.signal()));
  drain(*quick);
  CHECK(producer.was_woken());
  CHECK(buffer->get_demand(start, never).poll_at == start + BroadcastBuffer::slow_reader_timeout);
  slow->consume(100);
  CHECK(buffer->get_demand(start + BroadcastBuffer::slow_reader_timeout - 1ms, never).kind == Demand::pause);
  CHECK(slow->peek().state == BodyState::incomplete);
  CHECK(buffer->get_demand(start + BroadcastBuffer::slow_reader_timeout, never).kind == Demand::more);
  CHECK(slow_owner.was_woken());
  CHECK(slow->peek().state == BodyState::failed);
  CHECK(quick->peek().state == BodyState::incomplete);
  quick.reset();
  CHECK(buffer->get_demand(start + BroadcastBuffer::slow_reader_timeout, never).kind == Demand::none);
}

TEST_CASE_FIXTURE(TwoReaders, "readers that are equally slow are not disconnected") {
  overfill();
  CHECK(buffer->get_demand(start + 1h, never).poll_at == never);
  CHECK(drain(*quick).size() == window + 1);
  CHECK(drain(*slow).size() == window + 1);
  CHECK(producer.was_woken());
  CHECK(buffer->get_demand(start + 2h, never).kind == Demand::more);
}

TEST_CASE_FIXTURE(TwoReaders, "a body that is not retained passes through a bounded window") {
  buffer->stop_retaining();
  std::string previous;
  for (char letter = 'a'; letter <= 'z'; ++letter) {
    const std::string part(100'000, letter);
    CHECK(buffer->get_demand(start, never).kind == Demand::more);
    buffer->append(part, false);
    CHECK((drain(*quick) == part));
    if (letter % 2 == 0) CHECK((drain(*slow) == previous + part));
    CHECK(budget.get_used_bytes() < window);
    previous = part;
  }
  buffer->fail();
  CHECK(quick->peek().state == BodyState::failed);
}

}  // namespace herdgate::coalesce
