# frozen_string_literal: true

require "original/helper"

class OriginalDriverModuleTest < DriverTest
  def test_load_load_data_and_unload_give_self
    mod = CUModule.new

    assert_same mod, mod.load(fixture("original", "kernels.ptx"))
    assert_same mod, mod.unload
    assert_raises(CUInvalidHandleError) { mod.function("add") }
    assert_same mod, mod.load_data(File.read(fixture("original", "kernels.ptx")))
    assert_instance_of CUFunction, mod.get_function("add")
    refute_predicate mod.to_api, :null?
  end

  def test_ptx_from_2010_runs
    values = upload([3, -4, 5])
    CUModule.new.load(fixture("original", "sm_10.ptx")).get_function("twice")
            .set_param(values).set_block_shape(3).launch

    assert_equal [6, -8, 10], download(values, 3)
  end

  def test_the_loaders_that_were_stubs_work
    ptx, fatbin = %w[vadd.ptx vadd.fatbin].map { File.binread(fixture("images", _1)) }

    [CUModule.new.load_data_ex(ptx), CUModule.new.load_fat_binary(fatbin)].each do |mod|
      terms = upload([20, 1])
      mod.function("vadd_int").launch_kernel(1, 1, 1, 2, 1, 1, 0, 0, [terms, terms, terms, 2])

      assert_equal [40, 2], download(terms, 2)
    end
  end

  def test_a_missing_file
    assert_raises_with(CUFileNotFoundError, /nope\.ptx/) { CUModule.new.load("nope.ptx") }
  end

  def test_what_is_no_image
    ptx = File.read(fixture("original", "kernels.ptx"))
    ["", "this is not PTX", ptx.sub("ret;", "nonsense;"), ptx.sub(/^\.version .*/, ".version 99.9")].each do |text|
      next if text.include?("99.9") && !gpu?

      assert_raises(CUInvalidImageError) { CUModule.new.load_data(text) }
      Dir.mktmpdir do |dir|
        File.write(path = File.join(dir, "bad.ptx"), text)
        assert_raises(CUInvalidImageError) { CUModule.new.load(path) }
      end
    end
  end

  def test_looking_up_empty_and_unknown_names
    %i[function get_function global get_global texref get_texref].each do |lookup|
      assert_raises(CUInvalidValueError, lookup.to_s) { kernels.send(lookup, "") }
      assert_raises_with(CUReferenceNotFoundError, /nope/) { kernels.send(lookup, "nope") }
    end
  end

  def test_globals_are_read_and_written
    table, bytes = kernels.global("table")

    assert_instance_of CUDevicePtr, table
    assert_equal [16, [2, 3, 5, 7]], [bytes, download(table, 4)]
    hits, = kernels.get_global("hits")
    memcpy_htod(hits, Int32Buffer.from([40]), 4)
    kernels.function("hit").launch_grid(2)

    assert_equal [42], download(hits, 1)
  end

  def test_a_function_and_a_global_outlive_the_modules_wrapper
    hit = kernels.function("hit")
    hits, = kernels.global("hits")
    @kernels = nil
    GC.start
    hit.launch

    assert_equal [1], download(hits, 1)
  end

  def test_a_function_of_an_unloaded_module_raises
    hit = kernels.function("hit")
    kernels.unload

    assert_raises(CUInvalidHandleError) { hit.launch }
  end

  def test_a_kernel_reads_through_a_texture_reference
    values = Array.new(37) { rng.rand(4096) / 8.0 }
    samples = upload(values, Float32Buffer)
    out = upload([0] * 37)
    texref = textures.get_texref("samples")

    assert_equal 0, texref.set_address(samples, 37 * 4)
    assert_equal samples.to_api, texref.get_address.to_api
    fetch = textures.function("fetch")
    assert_output("", /deprecated/) { assert_same fetch, fetch.set_texref(texref) }
    assert_output("", /deprecated/) { assert_same fetch, fetch.param_set_texref(-1, texref) }
    fetch.set_param(out).set_block_shape(37).launch

    assert_equal values, download(out, 37, Float32Buffer)
  end

  def test_texture_settings_read_back
    texref = textures.texref("samples")
    assert_settings_read_back(texref)

    assert_equal texref.flags, textures.texref("samples").flags
  end

  def test_a_texture_reference_of_no_module
    texref = CUTexRef.new
    assert_output("", /deprecated/) { assert_same texref, texref.create }
    memory = CUDevice.malloc(1024)

    assert_equal 0, texref.address.to_api
    assert_equal 0, texref.set_address(memory, 1024)
    assert_equal memory.to_api, texref.address.to_api
    assert_settings_read_back(texref)
    assert_output("", /deprecated/) { assert_nil texref.destroy }
    assert_raises(CUInvalidHandleError) { texref.flags }
  end

  def test_bad_texture_settings_change_nothing
    texref = textures.texref("samples").set_filter_mode(:POINT)

    [3, -1].each { |dim| assert_raises(CUInvalidValueError) { texref.set_address_mode(dim, :WRAP) } }
    assert_raises(CUInvalidValueError) { texref.address_mode(3) }
    assert_raises(CUInvalidValueError) { texref.set_filter_mode(9) }
    assert_raises(CUInvalidValueError, ArgumentError) { texref.set_address(CUDevice.malloc(16), 2**20) }
    assert_equal [0, 0], [texref.filter_mode, texref.address.to_api]
  end

  def test_surface_references_are_gone_from_cuda
    assert_raises(NotImplementedError) { kernels.surfref("surface") }
  end

  private

  def textures = @textures ||= CUModule.new.load(fixture("original", "texture.ptx"))

  def assert_settings_read_back(texref)
    [0, 1, 2].product(CUAddressMode.constants.map { CUAddressMode[_1] }) do |dim, mode|
      assert_same texref, texref.set_address_mode(dim, mode)
      assert_equal [mode] * 2, [texref.address_mode(dim), texref.get_address_mode(dim)]
    end
    CUFilterMode.constants.map { CUFilterMode[_1] }.each do |mode|
      assert_same texref, texref.set_filter_mode(mode)
      assert_equal [mode] * 2, [texref.filter_mode, texref.get_filter_mode]
    end
    [*CUTexRefFlags.constants.map { CUTexRefFlags[_1] }, 3].each do |flags|
      assert_same texref, texref.set_flags(flags)
      assert_equal [flags] * 2, [texref.flags, texref.get_flags]
    end
  end
end
