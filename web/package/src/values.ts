import type { Type } from "../native/native.js";
import { call } from "./calls.js";
import { ArgumentError } from "./errors.js";

/** Numbers with no padding between them: three for each `vec3f`, for example. */
export type TypedArray =
  | Uint8Array
  | Uint8ClampedArray
  | Int8Array
  | Uint16Array
  | Int16Array
  | Uint32Array
  | Int32Array
  | BigUint64Array
  | BigInt64Array
  | Float32Array
  | Float64Array;

/** A WGSL value. An integer of 64 bits is a `bigint`, and a struct is an object. */
export type Value = number | bigint | boolean | TypedArray | Value[] | { [member: string]: Value };

/** What a buffer starts with: a value, or the bytes of one as WGSL lays it out. */
export type Contents = Value | ArrayBuffer | DataView;

/**
 * A value that is still in WGSL's bytes.
 * @internal
 */
export interface Encoded {
  type: Type;
  bytes: Uint8Array;
}

const TYPED_ARRAYS: Record<string, (new (bytes: ArrayBuffer) => TypedArray) | undefined> = {
  u32: Uint32Array,
  i32: Int32Array,
  f32: Float32Array,
  u64: BigUint64Array,
  i64: BigInt64Array,
  f64: Float64Array,
};

function bytesOf(view: ArrayBufferView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

/** @internal */
export function encode(type: Type, value: Contents, takesBytes: boolean): Uint8Array {
  if (value instanceof ArrayBuffer || value instanceof DataView) {
    if (!takesBytes) throw new ArgumentError(`\`${type.name}\`: only a buffer can be given as bytes`);
    call(() => type.checkBytes(value.byteLength));
    return value instanceof DataView ? bytesOf(value) : new Uint8Array(value);
  }
  if (!ArrayBuffer.isView(value)) return call(() => type.encode(value));
  const name = value[Symbol.toStringTag];
  const kind = name.includes("Float") ? "f" : name.includes("Uint") ? "u" : "i";
  return call(() => type.encodeNumbers(kind, value.BYTES_PER_ELEMENT, bytesOf(value)));
}

/**
 * An array, a vector or a matrix of numbers becomes a typed array, but for one of `f16`.
 * @internal
 */
export function decode({ type, bytes }: Encoded): Value {
  const Typed = TYPED_ARRAYS[type.scalar ?? ""];
  return call(() => (Typed ? new Typed(type.pack(bytes).buffer as ArrayBuffer) : (type.decode(bytes) as Value)));
}
