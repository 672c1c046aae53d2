// For LD_PRELOAD: pauses herdgate's threads at random around their locks and readings of the clock, as a busy
// machine does once in a million times. Races that no sanitizer sees then show within a run.
#include <dlfcn.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <ctime>
#include <random>
#include <string_view>

namespace {

std::atomic<bool> is_serving = false;

void stall() {
  if (!is_serving) return;
  thread_local std::minstd_rand random{std::random_device{}()};
  const bool is_long = random() % 2000 == 0;
  if (!is_long && random() % 40 != 0) return;
  const int error = errno;
  usleep(static_cast<useconds_t>(random() % (is_long ? 300'000 : 4'000)));
  errno = error;
}

template <auto& Shim, class... Arguments>
int call_between_stalls(const char* name, Arguments... arguments) {
  static const auto real = reinterpret_cast<int (*)(Arguments...)>(dlsym(RTLD_NEXT, name));
  stall();
  const int result = real(arguments...);
  stall();
  return result;
}

}  // namespace

extern "C" int epoll_wait(int set, epoll_event* events, int max_events, int timeout) {
  is_serving = std::string_view{program_invocation_short_name} == "herdgate";
  return call_between_stalls<epoll_wait>("epoll_wait", set, events, max_events, timeout);
}

extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  return call_between_stalls<clock_gettime>("clock_gettime", clock, time);
}

extern "C" int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  return call_between_stalls<pthread_mutex_lock>("pthread_mutex_lock", mutex);
}

extern "C" int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  return call_between_stalls<pthread_mutex_unlock>("pthread_mutex_unlock", mutex);
}
