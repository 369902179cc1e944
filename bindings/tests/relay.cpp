// Adds to the file $1 the transpose of its array "r", as "cpp".
#include <algorithm>
#include <fstream>
#include <ndweave/ndarray.hpp>

int main(int, char **arguments) {
  std::vector<ndweave::NDArray> arrays;
  std::vector<std::string> names;
  std::ifstream in(arguments[1], std::ios::binary);
  ndweave::NDArray::Load(in, &arrays, &names);
  arrays.push_back(arrays.at(std::find(names.begin(), names.end(), "r") - names.begin()).T());
  names.push_back("cpp");
  std::ofstream out(arguments[1], std::ios::binary);
  ndweave::NDArray::Save(out, arrays, names);
}
