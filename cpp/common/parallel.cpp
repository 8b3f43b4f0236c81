#include "common/parallel.h"

#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "common/crew.h"

namespace cwboost {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

/// A thread takes at least this much work at a time, so that the shared counter stays cheap.
constexpr double least_grab_ns = 4000;
/// A loop this long is shared even while other work competes for the cores.
constexpr double long_loop_ns = 5e6;

struct Team {
  int threads;
  const Poll& poll;
  std::thread::id caller = std::this_thread::get_id();
  Clock::time_point polled = Clock::now();
  std::atomic<bool> failed = false;
  std::once_flag first_failure{};
  std::exception_ptr failure{};
  std::atomic<Clock::time_point> alone_until = polled;
  std::shared_ptr<Crew> crew = threads > 1 ? Crew::of_this_thread(threads - 1) : nullptr;

  /// A helper that has lost its core in mid-task stalls the caller for a whole time slice. While
  /// that happens often it is quicker to do without, and no result changes.
  void note_wait(Clock::time_point began, Clock::time_point drained) {
    const auto now = Clock::now();
    const auto waited = now - drained;
    if (waited < milliseconds(1) || waited < 4 * (drained - began)) return;
    const bool often = now - alone_until.load() < 4 * waited;
    alone_until = now + often * std::min<Clock::duration>(12 * waited, milliseconds(100));
  }

  /// The first exception on any thread is kept for the caller.
  template <class Work>
  void attempt(const Work& work) {
    try {
      work();
    } catch (...) {
      std::call_once(first_failure, [&] { failure = std::current_exception(); });
      failed = true;
    }
  }

  void check(milliseconds interval) {
    if (failed) throw std::runtime_error("another thread has failed");
    if (std::this_thread::get_id() != caller || Clock::now() - polled < interval) return;
    poll();
    polled = Clock::now();
  }
};

thread_local Team* current_team = nullptr;

/// This thread's place in its team: 0 for the caller, and for a helper always the same other one.
int seat_in(const Team& team) {
  static std::atomic<unsigned> helpers_seen = 0;
  if (std::this_thread::get_id() == team.caller) return 0;
  thread_local const unsigned number = helpers_seen++;
  return 1 + number % (team.threads - 1);
}

/// The tasks that one thread begins with. Others help once theirs are done.
struct alignas(64) Share {
  std::atomic<Index> next;
  Index end;
};

}  // namespace

void with_threads(int threads, const Poll& poll, const std::function<void()>& body) {
  Team team{threads, poll};
  Team* const outer = std::exchange(current_team, &team);
  team.attempt(body);
  current_team = outer;
  if (team.failure) std::rethrow_exception(team.failure);
}

void checkpoint() {
  if (current_team) current_team->check(milliseconds(40));
}

void interruption_point() {
  if (current_team) current_team->check(milliseconds(200));
}

void detail::run_tasks(Index count, double nanoseconds, const std::function<void(Index)>& task) {
  Team* const team = current_team;
  if (!team) return with_threads(1, [] {}, [&] { run_tasks(count, nanoseconds, task); });
  const Index grain = std::max<Index>(1, static_cast<Index>(least_grab_ns / nanoseconds));
  const auto began = Clock::now();
  const bool contended = count * nanoseconds < long_loop_ns && began < team->alone_until.load();
  const int seats = contended ? 1 : team->threads;
  std::vector<Share> shares(seats);
  for (int seat = 0; seat < seats; ++seat) {
    shares[seat].next = count * seat / seats;
    shares[seat].end = count * (seat + 1) / seats;
  }
  const auto drain = [&] {
    for (int own = seat_in(*team), seat = own; seat < own + seats; ++seat) {
      auto& [next, end] = shares[seat % seats];
      for (Index first; next < end && (first = next.fetch_add(grain)) < end;) {
        interruption_point();
        for (Index i = first, last = std::min(first + grain, end); i < last; ++i) task(i);
      }
    }
  };
  if (seats == 1) return drain();
  const auto work = [&] {
    Team* const outer = std::exchange(current_team, team);
    team->attempt(drain);
    current_team = outer;
  };
  Crew::Job job{std::cref(work), [team] { team->attempt(interruption_point); }};
  team->crew->offer(job);
  work();
  const auto drained = Clock::now();
  team->crew->withdraw(job);
  team->note_wait(began, drained);
  if (team->failed) throw std::runtime_error("another thread has failed");
}

}  // namespace cwboost
