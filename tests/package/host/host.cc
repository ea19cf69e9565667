#include "host.h"

#include <scull/model_io.h>
#include <scull/session.h>
#include <scull/tensor_io.h>

#include <filesystem>
#include <fstream>
#include <iostream>

#include "framework.pb.h"
#include "program.pb.h"

void Serve(const char* folder) {
  scull::Session session{scull::Plan(scull::LoadModel(folder))};

  paddle::framework::proto::ProgramDesc sent;
  paddle::framework::proto::ProgramDesc received;
  sent.add_ops("the host's");
  received.ParseFromString(sent.SerializeAsString());
  // Descriptors come from the one pool of the process, where equal names would clash.
  std::cout << "ops: " << received.ops_size() << ", fields: " << ProgramDesc::descriptor()->field_count()
            << '\n';

  const scull::TensorMap results = session.Run(scull::LoadNpz(std::filesystem::path(folder) / "inputs.npz"));
  std::cout << "measures: " << results.at("measures").size() << '\n';

  std::ofstream("damaged.pbtxt") << "blocks { idx: \xff";
  try {
    scull::LoadModel("damaged.pbtxt");
  } catch (const scull::Error&) {
    std::cout << "refused a damaged model\n";
  }
}
