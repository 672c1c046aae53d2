#pragma once

#include <doctest/doctest.h>

#include "support/proxy.hpp"

namespace herdgate::test {

// Caps a proxy's memory, and checks that its peak has grown by no more than `max_mib`.
class MemoryBound {
 public:
  MemoryBound(const Proxy& proxy, long max_mib)
      : process_{proxy.process()}, max_mib_{max_mib}, before_kib_{process_.read_status_kib("VmRSS")} {
    if (is_memory_measurable()) process_.cap_memory(1024 * mib);
  }

  void check() const {
    const long grown_mib = (process_.read_status_kib("VmHWM") - before_kib_) / 1024;
    if (is_memory_measurable()) CHECK(grown_mib <= max_mib_);
  }

 private:
  const Process& process_;
  long max_mib_;
  long before_kib_;
};

}  // namespace herdgate::test
