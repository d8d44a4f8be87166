// The parts of XLA's foreign function interface that a handler meets, at version 0.1. Later
// versions only append fields. They are declared here so that building pyck needs no jaxlib; a test
// holds each offset to jaxlib's header.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pyck::xla {

struct Error;
struct Context;

struct Extension {
  std::size_t size;
  int type;
  Extension* next;
};

/// What most structures start with.
struct Head {
  std::size_t size;
  Extension* extension;
};

struct Version {
  Head head;
  int major, minor;
};

struct Metadata {
  std::size_t size;
  Version version;
  std::uint32_t traits;
};

/// With this, XLA asks a handler about itself and does not run it.
struct MetadataExtension {
  static constexpr int kType = 1;

  Extension base;
  Metadata* metadata;
};

struct Buffer {
  Head head;
  int dtype;
  void* data;
};

struct Text {
  const char* data;
  std::size_t size;
};

struct Buffers {
  Head head;
  std::int64_t count;
  int* types;
  Buffer** each;
};

struct Attributes {
  Head head;
  std::int64_t count;
  int* types;
  Text** names;
  void** each;
};

struct NewError {
  static constexpr int kUnknown = 2;

  Head head;
  const char* message;
  int code;
};

template <typename T>
struct Query {
  Head head;
  Context* context;
  T answer;
};

struct Scratch {
  Head head;
  Context* context;
  std::size_t bytes, alignment;
  void* data;
};

struct UsedScratch {
  Head head;
  Context* context;
  std::size_t bytes;
  void* data;
};

struct Api {
  Head head;
  Version version;
  const void* internal;
  Error* (*create_error)(NewError*);
  void* unused[3];
  Error* (*get_stream)(Query<void*>*);
  void* also_unused[4];
  Error* (*allocate)(Scratch*);
  Error* (*free)(UsedScratch*);
  void* never_used[6];
  Error* (*get_device)(Query<std::int32_t>*);
};

struct Frame {
  Head head;
  const Api* api;
  Context* context;
  int stage;
  Buffers arguments, results;
  Attributes attributes;
};

}  // namespace pyck::xla
