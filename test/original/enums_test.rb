# frozen_string_literal: true

require "original/helper"

class OriginalEnumsTest < Minitest::Test
  include SGC::CU
  include SGC::Cuda

  ROWS = File.readlines(File.join(ROOT, "test/fixtures/original/surface.tsv"), chomp: true).map { _1.split("\t") }
  LISTED = ROWS.select { |row| row[2] == "const" && row[3].match?(/\A:[A-Z]/) }
               .group_by { |row| Object.const_get(row[1]) }

  def test_constants_and_symbols_are_the_members_and_nothing_else
    assert_equal 35, LISTED.size
    LISTED.each do |enum, rows|
      members = rows.to_h { |row| [row[3].delete(":").to_sym, Integer(row[5])] }

      assert_equal members.keys.sort, enum.symbols.sort
      assert_equal members, enum.constants.to_h { [_1, enum.const_get(_1)] }
      members.each_value { |number| assert_equal number, members.fetch(enum[number]) }
    end
  end

  def test_a_shared_number_reads_as_its_last_name
    assert_equal :BLOCKING_SYNC, CUContextFlags[4]
    assert_equal :BLOCKING_SYNC, CudaDeviceFlags[4]
    assert_equal %i[SHARED_MEMORY_PER_BLOCK REGISTERS_PER_BLOCK MAXIMUM_TEXTURE2D_ARRAY_WIDTH],
                 [8, 12, 27].map { CUDeviceAttribute[_1] }
  end

  def test_unknown_keys_read_as_nil
    [:NOPE, 77, -1, nil, "STACK_SIZE"].each { |key| assert_nil CULimit[key] }
  end

  def test_value_combines_symbols_integers_and_arrays
    assert_equal 1 | 8 | 16, CUContextFlags.value(:SCHED_SPIN, [8, [:LMEM_RESIZE_TO_MAX]])
    assert_equal 3, CUEventFlags.value(3)
    assert_equal 0, CUEventFlags.value([])
    assert_equal 10, CudaDeviceFlags.value(:cudaDeviceMapHost, :SCHEDULE_YIELD)
  end

  def test_value_refuses_what_is_no_flag
    assert_raises(ArgumentError) { CUEventFlags.value }
    [:NOPE, 4, -1, 1.0, nil, "DEFAULT", [nil]].each do |flag|
      assert_raises_with(ArgumentError, /CUEventFlags.*DISABLE_TIMING/) { CUEventFlags.value(flag) }
    end
  end

  def test_number_leaves_integers_to_cuda
    assert_equal [99, 2, 3], [99, :DISABLE_TIMING, [1, :DISABLE_TIMING]].map { CUEventFlags.number(_1) }
    assert_raises(ArgumentError) { CUEventFlags.number(:NOPE) }
    assert_raises(TypeError) { CUEventFlags.number("DEFAULT") }
  end

  def test_corrected_spellings_are_accepted
    assert_equal [43, 1, 3], [CUDeviceAttribute[:MAXIMUM_TEXTURE1D_LAYERED_LAYERS], CudaMemoryType[:HOST],
                              CudaChannelFormatKind[:NONE]]
  end

  def test_renamed_enums_are_one_object
    assert_same CudaFunctionCache, CudaFuncCache
    assert_same CudaError, CudaError_t
  end

  def test_changing_the_list_of_symbols_leaves_the_enum_alone
    CULimit.symbols.clear

    assert_equal 3, CULimit.symbols.size
  end
end
