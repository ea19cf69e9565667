#include <gflags/gflags.h>
#include <glog/logging.h>

#include "host.h"

int main(int argc, char** argv) {
  gflags::ParseCommandLineFlags(&argc, &argv, true);
  google::InitGoogleLogging(argv[0]);
  LOG(INFO) << "the host is running";
  Serve(argv[1]);
  google::ShutdownGoogleLogging();
}
