# frozen_string_literal: true

require "original/helper"
require "fileutils"

class OriginalRuntimeFunctionTest < RuntimeTest
  def setup = CudaFunction.load_lib_file(fixture("original", "kernels.ptx"))
  def teardown = CudaFunction.unload_all_libs

  def test_every_kind_of_file_gives_kernels
    %w[libvadd.so vadd.ptx vadd.fatbin vadd-lz4.fatbin vadd-zstd.fatbin vadd.cu].each do |file|
      assert_same CudaFunction, CudaFunction.unload_all_libs
      assert_same CudaFunction, CudaFunction.load_lib_file(fixture("images", file))
      assert_adds "vadd"
    end
  end

  def test_a_library_and_a_cubin_built_here_by_nvcc
    gpu_only("runs nvcc for this card")
    Dir.mktmpdir do |dir|
      { "libkernels.so" => %w[-shared -Xcompiler -fPIC],
        "kernels.cubin" => %w[-cubin -arch=native] }.each do |file, how|
        system("nvcc", *how, "-o", path = File.join(dir, file), fixture("original", "kernels.cu"), exception: true)
        CudaFunction.unload_all_libs.load_lib_file(path)

        assert_adds "add"
        refute_includes File.read("/proc/self/maps"), path
      end
    end
  end

  def test_several_libraries_at_once_and_a_file_that_is_then_deleted
    Dir.mktmpdir do |dir|
      FileUtils.cp(fixture("images", "libvadd.so"), dir)
      CudaFunction.load_lib_file(File.join(dir, "libvadd.so"))
    end

    assert_adds "vadd"
    assert_adds "add"
  end

  def test_the_library_loaded_last_wins_a_name
    Dir.mktmpdir do |dir|
      path = File.join(dir, "other.ptx")
      [3, 5].each do |factor|
        File.write(path, File.read(fixture("original", "sm_10.ptx")).sub("%r2, 2;", "%r2, #{factor};"))
        CudaFunction.load_lib_file(path)
        launch("twice", values = upload([1]))

        assert_equal [factor], download(values, 1)
      end
    end
  end

  def test_loading_a_library_again_keeps_its_globals
    counts = Array.new(2) do
      CudaFunction.load_lib_file(fixture("original", "kernels.ptx"))
      launch("count_hits", out)
      download(out, 1)
    end

    assert_equal [[1], [2]], counts
  end

  def test_files_that_are_no_library
    assert_raises_with(CudaStandardError, /nope\.so/) { CudaFunction.load_lib_file("nope.so") }
    assert_raises(CudaInvalidKernelImageError) { CudaFunction.load_lib_file(fixture("original", "surface.tsv")) }
    assert_adds "add"
  end

  def test_load_lib_finds_a_library_by_name
    assert_raises_with(CudaStandardError, "libabsent.so") { CudaFunction.load_lib("absent") }
    Dir.chdir(fixture("images")) { CudaFunction.load_lib("vadd") }
    assert_predicate CudaFunction.new("vadd_int").attributes.max_threads_per_block, :positive?
  end

  def test_the_name_is_looked_up_at_each_use
    function = CudaFunction.new("vadd")

    assert_equal "vadd", function.name
    assert_fails(CudaInvalidDeviceFunctionError, 8) { function.attributes }
    CudaFunction.load_lib_file(fixture("images", "vadd.ptx"))

    assert_equal 1024, function.attributes.max_threads_per_block
    CudaFunction.unload_all_libs
    CudaFunction.configure(Dim3.new(1), Dim3.new(1))

    assert_fails(CudaInvalidDeviceFunctionError, 8) { function.launch }
    assert_fails(CudaInvalidDeviceFunctionError, 8) { CudaFunction.new("").cache_config = 0 }
  end

  def test_configure_sets_the_geometry
    [[], [64], [64, 0], [64, CudaStream.create], [64, nil]].each do |rest|
      out = upload([0] * 8)
      grid = Dim3.new(2, 3, 4)

      assert_same CudaFunction, CudaFunction.configure(grid, Dim3.new(5, 1, 2), *rest)
      grid.x = 9

      assert_same CudaFunction, CudaFunction.setup(out)
      function = CudaFunction.new("geometry")

      assert_same function, function.launch
      assert_equal [2, 3, 4, 5, 1, 2, rest.first || 0, 240], download(out, 8)
    end
  end

  def test_setup_aligns_its_arguments
    launch("echo", -7, 1.5, 8, out.offset(4), 9)

    assert_equal [0, -7, [1.5].pack("f").unpack1("l"), 8, 9], download(out, 5)
  end

  def test_a_configuration_serves_one_launch_of_its_own_thread
    hit = CudaFunction.new("hit")

    assert_fails(CudaMissingConfigurationError, 1) { hit.launch }
    assert_fails(CudaMissingConfigurationError, 1) { CudaFunction.setup(1) }
    CudaFunction.configure(Dim3.new(1), Dim3.new(1))
    Thread.new { assert_fails(CudaMissingConfigurationError, 1) { hit.launch } }.join

    assert_same hit, hit.launch
    assert_fails(CudaMissingConfigurationError, 1) { hit.launch }
  end

  def test_bad_launches
    assert_raises(TypeError) { CudaFunction.configure(1, Dim3.new(1)) }
    ["text", nil, [1], Buffer.new(:int, 1)].each { |bad| assert_raises(TypeError) { launch("echo", bad) } }
    assert_raises_with(ArgumentError, /echo/) { launch("echo", 1) }
    [[0, 1], [1, 2048]].each do |grid, block|
      assert_fails(CudaInvalidConfigurationError, 9) { launch("hit", grid:, block:) }
    end
    stale = out.offset(0)
    out.free

    assert_fails(CudaInvalidValueError, 11) { launch("geometry", stale) }
  end

  def test_attributes_and_cache_config
    function = CudaFunction.new("add")
    attributes = function.attributes

    assert_instance_of CudaFunctionAttributes, attributes
    twin = SGC::CU::CUModule.new.load(fixture("original", "kernels.ptx")).function("add")

    assert_equal attributes.members.map { twin.attribute(_1.upcase) }, attributes.values
    [*CudaFunctionCache.symbols, :cudaFuncCachePreferL1, 0].each { function.cache_config = _1 }
    assert_fails(CudaInvalidValueError, 11) { function.cache_config = 99 }
  end

  private

  def out = @out ||= upload([0] * 8)

  def launch(name, *args, grid: 1, block: 1)
    CudaFunction.configure(Dim3.new(grid, 1, 1), Dim3.new(block, 1, 1)).setup(*args)
    CudaFunction.new(name).launch
  end

  def assert_adds(name)
    a, b = Array.new(2) { Array.new(333) { rng.rand(-9999..9999) / 4.0 } }
    sum = CudaDeviceMemory.malloc(4 * 333)
    launch(name, upload(a, :float), upload(b, :float), sum, 333, grid: 6, block: 64)

    assert_equal a.zip(b).map(&:sum), download(sum, 333, :float)
  end
end
