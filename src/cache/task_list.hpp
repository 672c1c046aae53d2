#pragma once

#include <boost/intrusive/list.hpp>
#include <memory>

namespace herdgate::cache {

// Work that may outlive the request that started it.
class Task : public boost::intrusive::list_base_hook<> {
 public:
  Task() = default;
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  virtual ~Task() = default;
};

// Owns one worker's tasks.
class TaskList {
 public:
  // Spans a call into a task. The outermost scope deletes the finished tasks as it ends, which needs no post.
  class CallScope {
   public:
    explicit CallScope(TaskList& tasks) : tasks_{tasks} { ++tasks_.call_depth_; }
    CallScope(const CallScope&) = delete;
    CallScope& operator=(const CallScope&) = delete;
    ~CallScope() {
      if (--tasks_.call_depth_ == 0) tasks_.finished_.clear_and_dispose(std::default_delete<Task>{});
    }

   private:
    TaskList& tasks_;
  };

  void add(std::unique_ptr<Task> task) { running_.push_back(*task.release()); }
  // Call it inside a CallScope.
  void finish(Task& task) { finished_.splice(finished_.end(), running_, running_.iterator_to(task)); }
  // Aborts every task. Call it outside any CallScope, and before destroying the list.
  void clear() { running_.clear_and_dispose(std::default_delete<Task>{}); }

 private:
  boost::intrusive::list<Task> running_;
  boost::intrusive::list<Task> finished_;
  unsigned call_depth_ = 0;
};

}  // namespace herdgate::cache
