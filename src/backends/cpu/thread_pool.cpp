#include "backends/cpu/thread_pool.hpp"

#include <pthread.h>
#include <signal.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "backends/cpu/scratch.hpp"
#include "backends/float_mode.hpp"

namespace pyck::cpu {
namespace {

struct Job {
  SeatWork work;
  void* context;
  std::size_t scratch_bytes;
  int seats;
  int next_seat = 1;
  std::atomic<int> helpers_at_work = 0;
};

class Pool {
 public:
  void run(Job& job, char* scratch) {
    {
      const std::lock_guard lock(mutex_);
      grow_to(job.seats - 1);
      open_jobs_.push_back(&job);
    }
    for (int seat = 1; seat < job.seats; ++seat) job_opened_.notify_one();
    job.work(job.context, 0, scratch);

    std::unique_lock lock(mutex_);
    std::erase(open_jobs_, &job);
    lock.unlock();
    // Helpers are within a few tiles of the end, which is sooner than this thread would wake.
    for (int spin = 0; spin < kSpinsBeforeSleep; ++spin) {
      if (job.helpers_at_work == 0) return;
      std::this_thread::yield();
    }
    lock.lock();
    helper_left_.wait(lock, [&] { return job.helpers_at_work == 0; });
  }

 private:
  static constexpr int kSpinsBeforeSleep = 200;

  void grow_to(int threads) {
    if (threads_ >= threads) return;
    // Signals are for the application's own threads. New threads inherit this mask.
    sigset_t all, previous;
    sigfillset(&all);
    for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&all, fault);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    try {
      for (; threads_ < threads; ++threads_) std::thread([this] { serve(); }).detach();
    } catch (const std::exception&) {
      // The system has no thread to spare, so the job runs on those that there are.
    }
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  }

  [[noreturn]] void serve() {
    set_standard_float_mode();
    // Not thread_local: glibc aborts if it has no memory for a loaded library's first use of one.
    Scratch scratch;
    std::unique_lock lock(mutex_);
    for (;;) {
      job_opened_.wait(lock, [&] { return !open_jobs_.empty(); });
      Job& job = *open_jobs_.front();
      const int seat = job.next_seat++;
      if (job.next_seat == job.seats) open_jobs_.erase(open_jobs_.begin());
      job.helpers_at_work += 1;
      lock.unlock();
      if (char* memory = scratch.reserve(job.scratch_bytes)) job.work(job.context, seat, memory);
      lock.lock();
      job.helpers_at_work -= 1;  // The job may be gone after this.
      helper_left_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable job_opened_;
  std::condition_variable helper_left_;
  std::vector<Job*> open_jobs_;
  int threads_ = 0;
};

// A pool is never destroyed: its threads outlive main, and after a fork its mutex may be held by a
// thread that no longer exists. The child forgets it and starts another.
std::atomic<Pool*> current_pool = nullptr;

[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { current_pool = nullptr; });

Pool& pool() {
  Pool* existing = current_pool;
  if (existing) return *existing;
  Pool* fresh = new Pool;
  if (current_pool.compare_exchange_strong(existing, fresh)) return *fresh;
  delete fresh;
  return *existing;
}

}  // namespace

void run_with_helpers(int seats, SeatWork work, void* context, char* scratch,
                      std::size_t scratch_bytes) {
  Job job{work, context, scratch_bytes, seats};
  pool().run(job, scratch);
}

}  // namespace pyck::cpu
