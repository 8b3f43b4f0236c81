#include "common/crew.h"

#include <algorithm>
#include <chrono>
#include <system_error>
#include <thread>

#ifndef _WIN32
#include <pthread.h>
#include <sched.h>
#endif

namespace cwboost {
namespace {

using namespace std::chrono_literals;

/// Waking a thread takes about as long as a short loop, so threads spin across the gaps of a fit.
constexpr auto spin_time = 150us;
constexpr auto idle_lifetime = 2s;
constexpr auto waiting_period = 20ms;

template <class Condition>
bool spin_until(const Condition& holds) {
  if (holds()) return true;
  const auto deadline = std::chrono::steady_clock::now() + spin_time;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
  }
  return true;
}

thread_local std::shared_ptr<Crew> own_crew;
std::atomic<const std::vector<int>*> helper_cores = nullptr;

void move_to_helper_cores() {
#ifdef __linux__
  if (const auto* cores = helper_cores.load()) {
    cpu_set_t set{};
    for (const int core : *cores) CPU_SET(core, &set);
    sched_setaffinity(0, sizeof set, &set);
  }
#endif
}

}  // namespace

std::shared_ptr<Crew> Crew::of_this_thread(int size) {
#ifndef _WIN32
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { own_crew = nullptr; });
#endif
  if (!own_crew || own_crew->size_ != size) own_crew = std::make_shared<Crew>(size);
  return own_crew;
}

// Never freed: a helper may start at any time, even while the process exits.
void Crew::use_cores(const std::vector<int>& cores) { helper_cores = new std::vector(cores); }

std::unique_lock<std::mutex> Crew::locked() {
  std::unique_lock lock(mutex_, std::defer_lock);
  if (!spin_until([&] { return lock.try_lock(); })) lock.lock();
  return lock;
}

void Crew::hire() {
  try {
    for (; hired_ < size_; ++hired_) std::thread(&Crew::serve, shared_from_this()).detach();
  } catch (const std::system_error&) {
    // The system has no more threads to give, and no result depends on their number.
  }
}

void Crew::offer(Job& job) {
  {
    const auto lock = locked();
    hire();
    jobs_.push_back(&job);
    ++offers_;
  }
  offered_.notify_all();
}

void Crew::withdraw(Job& job) {
  {
    const auto lock = locked();
    std::erase(jobs_, &job);
  }
  const auto left = [&] { return job.helpers == 0; };
  if (spin_until(left)) return;
  for (;; job.waiting()) {
    auto lock = locked();
    if (finished_.wait_for(lock, waiting_period, left)) return;
  }
}

void Crew::serve() {
  move_to_helper_cores();
  for (auto lock = locked();;) {
    // The oldest job is the outermost, and has the largest tasks.
    if (const auto found = std::ranges::find_if(jobs_, &Job::open); found != jobs_.end()) {
      Job& job = **found;
      ++job.helpers;
      lock.unlock();
      job.work();
      lock = locked();
      job.open = false;
      if (--job.helpers == 0) finished_.notify_all();  // the job may be gone from here on
      continue;
    }
    const auto news = [this, seen = offers_.load()] { return offers_ != seen; };
    lock.unlock();
    spin_until(news);
    lock = locked();
    if (!offered_.wait_for(lock, idle_lifetime, news)) {
      --hired_;
      return;
    }
  }
}

}  // namespace cwboost
