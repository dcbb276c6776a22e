// Errors as exceptions, for programs that would rather not ask each stream.
#ifndef FRESHET_EXCEPTIONS_H
#define FRESHET_EXCEPTIONS_H

#include <stdexcept>
#include <string>

#include "../brook/detail/runtime.h"

namespace freshet {

class FRESHET_API Exception : public std::runtime_error {
 public:
  Exception(brook::BRerror error, const std::string& text) : runtime_error(text), code_(error) {}

  brook::BRerror code() const { return code_; }

 private:
  brook::BRerror code_;
};

// From now on, in all threads, an operation that fails or meets a stream with an error throws
// Exception, which clears the error as error() would. A fault of the device is thrown by the next
// wait. Returns the earlier setting, which at first is false.
FRESHET_API bool use_exceptions(bool is_on = true);

}  // namespace freshet

#endif
