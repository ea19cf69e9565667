#include <scull/model_io.h>
#include <scull/session.h>
#include <scull/tensor_io.h>

int main(int argc, char** argv) {  // usage: minimal MODEL INPUTS.npz OUTPUTS.npz
  if (argc != 4) return 2;
  scull::Session session{scull::Plan(scull::LoadModel(argv[1]))};
  scull::SaveNpz(session.Run(scull::LoadNpz(argv[2])), argv[3]);
}
