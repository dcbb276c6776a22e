#include "freshet/files.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/joint_file.h"
#include "files/disk.h"
#include "files/npy.h"
#include "files/npz.h"
#include "files/png.h"
#include "freshet/embedding.h"
#include "runtime/record/taping.h"
#include "runtime/streams/elements.h"
#include "runtime/streams/shares.h"
#include "runtime/streams/stream.h"

namespace freshet {
namespace {

// A hand-written list of members may be in any order.
files::Dtype dtype_of(const detail::FileType& given) {
  files::Dtype type{.item = {given.kind, given.item_bytes},
                    .shape = {given.shape.begin(), given.shape.end()},
                    .name = given.name,
                    .offset = given.offset};
  for (const detail::FileType& member : given.members) type.fields.push_back(dtype_of(member));
  std::ranges::sort(type.fields, {}, &files::Dtype::offset);
  uint64_t end = 0;
  for (const files::Dtype& field : type.fields) {
    if (field.offset < end || field.offset > type.item.bytes ||
        field.bytes() > type.item.bytes - field.offset) {
      throw files::Error("freshet_fields gives '{}', which is no separate member of the struct",
                         field.name);
    }
    end = field.offset + field.bytes();
  }
  return type;
}

files::Element pixel_of(const detail::FileType& pixel) {
  return {{pixel.kind, pixel.item_bytes}, pixel.shape.empty() ? 1 : pixel.shape.front()};
}

template <class Work>
auto naming_file(brook::BRerror code, const std::string& path, Work work) {
  const auto failure = [&](std::string_view cause) {
    const char* verb = code == brook::BR_ERROR_READ ? "load" : "save";
    return FileError(code, fmt::format("cannot {} '{}': {}", verb, path, cause));
  };
  try {
    return work();
  } catch (const std::runtime_error& error) {
    throw failure(error.what());
  } catch (const std::bad_alloc&) {
    throw failure(files::kNoHostMemory);
  }
}

template <class Work>
auto together(brook::BRerror code, const std::string& path, Work work) {
  return naming_file(code, path, [&] {
    Party party(code == brook::BR_ERROR_READ ? "loads a file" : "saves a file");
    return work(party);
  });
}

// The error stays on the stream, so that a second attempt cannot save spoiled values either.
void require_sound(const brook::stream& handle) {
  if (handle.view() == nullptr) throw files::Error("the stream was never declared");
  const runtime::Stream& stream = *handle.view()->stream;
  const runtime::Lock lock(stream.engine->mutex);
  runtime::Marks marks;
  marks.inherit(stream.value->marks);
  if (!marks.has_error()) return;
  std::string log = marks.take_log();
  if (log.ends_with('\n')) log.pop_back();
  throw files::Error("the stream carries an error: {}", log);
}

brook::stream new_stream(const files::Shape& shape, detail::MakeStream make) {
  brook::detail::Point extents{.rank = static_cast<unsigned>(shape.size())};
  std::copy(shape.rbegin(), shape.rend(), extents.at);
  return make(extents);
}

files::Shape shape_of(const brook::stream& stream) {
  files::Shape shape;
  for (unsigned axis = stream.rank(); axis-- > 0;) shape.push_back(stream.extent(axis));
  return shape;
}

// The elements that this rank's host handles.
files::Slice slice_of(const brook::stream& stream, const Party& party) {
  if (!runtime::has_shares(*stream.view())) return {0, stream.size()};
  const split::Range share = runtime::share_of(*stream.view(), party.rank());
  return {static_cast<uint64_t>(share.begin), static_cast<uint64_t>(share.count())};
}

void upload_slice(const brook::stream& stream, const void* from) {
  runtime::has_shares(*stream.view()) ? runtime::upload_share(*stream.view(), from)
                                      : brook::detail::read(stream.view(), from, nullptr);
}

// `read` gives the elements that the function which it is passed has chosen.
template <class Read>
brook::stream load_elements(Party& party, detail::MakeStream make, Read read) {
  brook::stream stream;
  files::Bytes data;
  const files::ChooseSlice choose = [&](const files::Shape& shape) {
    stream = new_stream(shape, make);
    return slice_of(stream, party);
  };
  party.each([&] { data = read(choose).data; });
  party.each([&] {
    upload_slice(stream, data.begin());
    require_sound(stream);
  });
  return stream;
}

void require_savable(const brook::stream& stream, uint64_t element_bytes, char kind) {
  require_sound(stream);
  const runtime::Stream& held = *stream.view()->stream;
  if (held.element_bytes != element_bytes) {
    throw files::Error("the stream's elements have {} bytes, but its handle's type has {}",
                       held.element_bytes, element_bytes);
  }
  using brook::detail::Component;
  const std::string_view other_kinds = held.component.kind == Component::kReal ? "biu" : "fc";
  if (held.component.kind != Component::kOpaque && other_kinds.find(kind) != other_kinds.npos) {
    throw files::Error("the stream holds {}, but its handle is for another type",
                       runtime::element_name(held));
  }
}

// All of the stream, or only this rank's share.
files::Bytes download(Party& party, const brook::stream& stream, bool is_share) {
  runtime::View& view = *stream.view();
  files::Bytes data;
  party.each([&] {
    data = files::Bytes((is_share ? slice_of(stream, party).count : stream.size()) *
                        view.stream->element_bytes);
  });
  party.each([&] {
    if (is_share && runtime::is_taping()) runtime::taping::note_leak(view, "was saved");
    is_share ? runtime::download_share(view, data.begin())
             : brook::detail::write(&view, data.begin(), nullptr);
    require_sound(stream);
  });
  return data;
}

// As a kernel has it, where a complex number is a vector of two.
files::Dtype in_real_parts(files::Dtype type) {
  for (files::Dtype& field : type.fields) field = in_real_parts(field);
  if (type.item.kind != 'c') return type;
  type.item = {'f', type.item.bytes / 2};
  type.shape.push_back(2);
  return type;
}

void save_elements(Party& party, const std::string& path, const brook::stream& from,
                   const files::Dtype& element, const files::Shape& shape) {
  const std::string header = files::npy_header_for(element, shape);
  const files::Dtype type = in_real_parts(element);
  party.each([&] { require_savable(from, type.bytes(), type.item.kind); });
  const bool is_shared_out = !party.is_alone() && runtime::has_shares(*from.view());
  files::Bytes data = download(party, from, is_shared_out);
  party.each([&] { data = files::as_saved(type, std::move(data)); });
  if (is_shared_out) return JointFile::save_parts(party, path, header, data);
  JointFile::save_once(party, path, [&](Draft& draft) {
    draft.write(header);
    draft.write(data);
  });
}

void save_image(const std::string& path, const brook::stream& from, files::Element pixel,
                files::Palette palette) {
  together(brook::BR_ERROR_WRITE, path, [&](Party& party) {
    party.each([&] { require_savable(from, pixel.bytes(), pixel.component.kind); });
    files::Array image{pixel, shape_of(from), download(party, from, false)};
    JointFile::save_once(party, path, [&](Draft& draft) {
      draft.write(files::encode_png(std::move(image), palette));
    });
  });
}

}  // namespace

brook::stream detail::load_npy(const std::string& path, const FileType& element, MakeStream make) {
  return together(brook::BR_ERROR_READ, path, [&](Party& party) {
    const files::InputFile file = party.open(path);
    return load_elements(party, make, [&](const files::ChooseSlice& choose) {
      return files::read_npy(file, dtype_of(element), choose);
    });
  });
}

brook::stream detail::load_npz(const std::string& path, const std::string* name,
                               const FileType& element, MakeStream make) {
  const std::string subject = name != nullptr ? *name + "' from '" + path : path;
  return together(brook::BR_ERROR_READ, subject, [&](Party& party) {
    party.open(path);
    return load_elements(party, make, [&](const files::ChooseSlice& choose) {
      const files::Bytes file =
          files::unpack_npz(path, name != nullptr ? std::optional(*name) : std::nullopt);
      return files::read_npy(file, dtype_of(element), choose);
    });
  });
}

// A rank may do this by itself.
std::vector<std::string> list_npz(const std::string& path) {
  return naming_file(brook::BR_ERROR_READ, path, [&] { return files::list_npz(path); });
}

brook::stream detail::load_png(const std::string& path, const FileType& pixel, MakeStream make) {
  return together(brook::BR_ERROR_READ, path, [&](Party& party) {
    const files::InputFile file = party.open(path);
    files::Array image{};
    party.each([&] { image = files::read_png(file, pixel_of(pixel)); });
    brook::stream stream = new_stream(image.shape, make);
    party.each([&] {
      brook::detail::read(stream.view(), image.data.begin(), nullptr);
      require_sound(stream);
    });
    return stream;
  });
}

void detail::save_npy(const std::string& path, const brook::stream& from, const FileType& element) {
  together(brook::BR_ERROR_WRITE, path, [&](Party& party) {
    save_elements(party, path, from, dtype_of(element), shape_of(from));
  });
}

void detail::save_png(const std::string& path, const brook::stream& from, const FileType& pixel) {
  save_image(path, from, pixel_of(pixel), std::nullopt);
}

void save_png(const std::string& path, const brook::Stream<uchar>& from,
              const std::vector<uchar3>& palette) {
  save_image(path, from, {{'u', 1}, 1}, std::as_bytes(std::span(palette)));
}

void embedding::save_npy(const std::string& path, const brook::stream& from,
                         const detail::FileType& element, const std::vector<uint64_t>& shape) {
  together(brook::BR_ERROR_WRITE, path,
           [&](Party& party) { save_elements(party, path, from, dtype_of(element), shape); });
}

int embedding::open_on_ranks(const std::string& path) {
  return together(brook::BR_ERROR_READ, path,
                  [&](Party& party) { return party.is_alone() ? -1 : party.open(path).release(); });
}

embedding::Share embedding::share_of(const brook::stream& stream) {
  const auto [first, count] = slice_of(stream, Party("loads a file"));
  return {first, count};
}

void embedding::finish_load(const std::string& path, const std::string& failure,
                            const brook::stream* stream, const void* share) {
  together(brook::BR_ERROR_READ, path, [&](Party& party) {
    party.agree(failure);
    if (stream != nullptr) upload_slice(*stream, share);
  });
}

}  // namespace freshet
