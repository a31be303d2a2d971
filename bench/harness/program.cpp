#include "harness/program.hpp"

#include <iostream>
#include <span>
#include <stdexcept>

namespace bench {
namespace {

options parse(std::span<char*> arguments) {
  std::map<std::string, std::string> values;
  for (const std::string argument : arguments) {
    const auto equals = argument.find('=');
    if (equals == std::string::npos) throw std::invalid_argument("not key=value: " + argument);
    values[argument.substr(0, equals)] = argument.substr(equals + 1);
  }
  return options{std::move(values)};
}

void print(const figures& measured) {
  const char* separator = "{";
  for (const auto& [name, value] : measured) {
    std::cout << separator << '"' << name << "\": " << value;
    separator = ", ";
  }
  std::cout << "}\n";
}

}  // namespace

const std::string& options::text(const std::string& key) const {
  if (!has(key)) throw std::invalid_argument("no option " + key);
  return values_.at(key);
}

std::size_t options::count(const std::string& key) const { return std::stoul(text(key)); }

double options::number(const std::string& key) const { return std::stod(text(key)); }

std::chrono::duration<double> options::seconds(const std::string& key) const {
  return std::chrono::duration<double>{number(key)};
}

options options::with(const std::string& key, const std::string& value) const {
  auto changed = *this;
  changed.values_[key] = value;
  return changed;
}

int run_program(int argc, char** argv, const cases& known) {
  if (argc < 2 || !known.contains(argv[1])) {
    std::cerr << "usage: " << argv[0] << " CASE key=value...\ncases:";
    for (const auto& entry : known) std::cerr << ' ' << entry.first;
    std::cerr << '\n';
    return 2;
  }
  try {
    print(known.at(argv[1])(parse({argv + 2, argv + argc})));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << argv[0] << ' ' << argv[1] << ": " << error.what() << '\n';
    return 1;
  }
}

}  // namespace bench
