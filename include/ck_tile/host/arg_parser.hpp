// Command lines of words such as -name=value.
#pragma once

#include "ck/host_utility/standard_headers.hpp"
#include "ck_tile/core/config.hpp"

namespace ck_tile {

/// A getter throws std::out_of_range for a name that was not inserted. Numbers are read as the C
/// library reads them, so text that is no number gives 0.
class ArgParser {
 public:
  /// A repeated name keeps its first entry.
  ArgParser& insert(const std::string& name, const std::string& default_value,
                    const std::string& help) {
    if (entries_.emplace(name, Entry{default_value, default_value, help}).second) {
      names_.push_back(name);
    }
    return *this;
  }

  /// Prints why, and returns false, at the first bad word. `-?` prints the help and returns false.
  bool parse(int argc, const char* const argv[], int start_index = 1) {
    for (int i = start_index; i < argc; ++i) {
      const std::string word = argv[i];
      if (word == "-?") {
        print();
        return false;
      }
      if (const char* fault = Take(word)) {
        std::printf("cannot read '%s': %s. Write -name=value; -? lists the names.\n", argv[i],
                    fault);
        return false;
      }
    }
    return true;
  }

  void print() const {
    std::printf("args:\n");
    for (const std::string& name : names_) {
      const Entry& entry = entries_.at(name);
      std::printf("%12s    %s (default: %s)\n", ("-" + name).c_str(), entry.help.c_str(),
                  entry.default_value.c_str());
    }
  }

  std::string get_str(const std::string& name) const {
    if (const auto found = entries_.find(name); found != entries_.end()) return found->second.value;
    throw std::out_of_range("no argument named '" + name + "' was inserted");
  }

  int get_int(const std::string& name) const { return std::atoi(get_str(name).c_str()); }
  uint32_t get_uint32(const std::string& name) const { return uint32_t(get_uint64(name)); }
  uint64_t get_uint64(const std::string& name) const {
    return std::strtoull(get_str(name).c_str(), nullptr, 10);
  }
  float get_float(const std::string& name) const { return static_cast<float>(get_double(name)); }
  double get_double(const std::string& name) const { return std::atof(get_str(name).c_str()); }

  /// `t` and `true` are true, as is any number but 0.
  bool get_bool(const std::string& name) const {
    const std::string value = get_str(name);
    return value == "t" || value == "true" || get_int(name) != 0;
  }

  std::vector<std::string> get_string_vec(const std::string& name,
                                          const std::string& delimiter = ",") const {
    const std::string value = get_str(name);
    std::vector<std::string> parts;
    for (size_t start = 0; !value.empty() && start <= value.size();) {
      const size_t found = delimiter.empty() ? value.size() : value.find(delimiter, start);
      const size_t end = std::min(found, value.size());
      parts.push_back(value.substr(start, end - start));
      start = end + std::max<size_t>(delimiter.size(), 1);
    }
    return parts;
  }

  std::vector<index_t> get_int_vec(const std::string& name,
                                   const std::string& delimiter = ",") const {
    std::vector<index_t> numbers;
    for (const auto& part : get_string_vec(name, delimiter)) {
      numbers.push_back(std::atoi(part.c_str()));
    }
    return numbers;
  }

 private:
  struct Entry {
    std::string value, default_value, help;
  };

  /// Stores the word's value, or gives what is wrong with it.
  const char* Take(const std::string& word) {
    const size_t equals = word.find('=');
    if (word.empty() || word[0] != '-') return "it does not start with a dash";
    if (equals == std::string::npos) return "it has no '='";
    const auto found = entries_.find(word.substr(1, equals - 1));
    if (found == entries_.end()) return "there is no such name";
    if (equals + 1 == word.size()) return "its value is empty";
    found->second.value = word.substr(equals + 1);
    return nullptr;
  }

  std::map<std::string, Entry> entries_;
  std::vector<std::string> names_;  // in the order of their insertion
};

}  // namespace ck_tile
