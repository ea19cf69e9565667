#include <gflags/gflags.h>

#include <iostream>

#include "host.h"

DEFINE_string(log_dir, "", "The host's own flag, which has the name of one of glog's");

int main(int argc, char** argv) {
  gflags::ParseCommandLineFlags(&argc, &argv, true);
  std::cout << "log_dir is " << FLAGS_log_dir << '\n';
  Serve(argv[1]);
}
