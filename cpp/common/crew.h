#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace cwboost {

/// The threads that help one calling thread. They outlast its calls, and end when long idle.
class Crew : public std::enable_shared_from_this<Crew> {
 public:
  /// Work that any number of threads may join. Neither function may throw.
  struct Job {
    std::function<void()> work;     ///< returns once nothing is left to begin
    std::function<void()> waiting;  ///< called now and then while its owner waits for helpers
    bool open = true;
    std::atomic<int> helpers = 0;
  };

  explicit Crew(int size) : size_(size) {}
  /// The calling thread's crew. A forked child starts with none.
  static std::shared_ptr<Crew> of_this_thread(int size);
  /// Lets new helpers run on these cores, though their caller may be bound to one. Linux only.
  static void use_cores(const std::vector<int>& cores);

  /// Offers the job to idle helpers. Jobs may be offered from within jobs.
  void offer(Job& job);
  /// Waits for the helpers that have joined. It takes no other job, as its thread may hold a lock.
  void withdraw(Job& job);

 private:
  std::unique_lock<std::mutex> locked();
  void hire();
  void serve();

  const int size_;
  std::mutex mutex_;
  std::condition_variable offered_, finished_;
  std::vector<Job*> jobs_;
  int hired_ = 0;
  alignas(64) std::atomic<unsigned> offers_ = 0;  // idle helpers spin on it
};

}  // namespace cwboost
