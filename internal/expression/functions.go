package expression

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"net/netip"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"sigs.k8s.io/yaml"

	"github.com/osgitops/osgitops/internal/resource"
)

// ownFunctions declares those that osgitops adds to CEL.
func ownFunctions() []cel.EnvOption {
	declare := func(name string, result func(args ...ref.Val) (string, error), signatures ...[]*cel.Type) cel.EnvOption {
		binding := cel.FunctionBinding(func(args ...ref.Val) ref.Val {
			text, err := result(args...)
			if err != nil {
				return types.NewErr("%s: %v", name, err)
			}
			return types.String(text)
		})
		var overloads []cel.FunctionOpt
		for i, args := range signatures {
			overloads = append(overloads, cel.Overload(fmt.Sprint(name, "_", i), args, cel.StringType, binding))
		}
		return cel.Function(name, overloads...)
	}
	type args = []*cel.Type
	return []cel.EnvOption{
		declare("toJSON", toJSON, args{cel.DynType}),
		declare("toYAML", toYAML, args{cel.DynType}),
		declare("indent", indent, args{cel.StringType, cel.IntType}, args{cel.IntType, cel.StringType}),
		declare("shellQuote", shellQuote, args{cel.DynType}),
		declare("cidrHost", cidrHost, args{cel.StringType, cel.IntType}),
		declare("cidrSubnet", cidrSubnet, args{cel.StringType, cel.IntType, cel.IntType}),
		cel.Function("cidrContains", cel.Overload("cidrContains_0", args{cel.StringType, cel.StringType}, cel.BoolType, cel.BinaryBinding(cidrContains))),
	}
}

// plainArgument returns an argument as plain data. Its meter has paid for that.
func plainArgument(value ref.Val) (data any, err error) {
	r := &run{expression: &Expression{}, budget: &resource.Budget{}}
	defer func() {
		if r.fault != nil {
			_ = recover()
			err = r.fault
		}
	}()
	return r.plain(value, 0), nil
}

func toJSON(args ...ref.Val) (string, error) {
	data, err := plainArgument(args[0])
	if err != nil {
		return "", err
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(data)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// toYAML quotes what YAML 1.1 would misread, such as "no", since cloud-init reads that version.
func toYAML(args ...ref.Val) (string, error) {
	data, err := plainArgument(args[0])
	if err != nil {
		return "", err
	}
	text, err := yaml.Marshal(data)
	return strings.TrimSuffix(string(text), "\n"), err
}

// indent puts spaces before each line but the first, which the template has already indented. Terraform has the number first,
// so both orders are taken.
func indent(args ...ref.Val) (string, error) {
	spaces := number(args[0]) + number(args[1])
	lines := text(args[0]) + text(args[1])
	if !strings.Contains(lines, "\n") {
		return lines, nil
	}
	return strings.ReplaceAll(lines, "\n", "\n"+strings.Repeat(" ", spaces)), nil
}

func shellQuote(args ...ref.Val) (string, error) {
	data, err := plainArgument(args[0])
	if err != nil {
		return "", err
	}
	word, err := Text(data)
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'", err
}

// cidrHost returns the address with a number in a range. A negative number counts from the end.
func cidrHost(args ...ref.Val) (string, error) {
	prefix, err := parseRange(args[0])
	if err != nil {
		return "", err
	}
	size := powerOfTwo(prefix.Addr().BitLen() - prefix.Bits())
	host := big.NewInt(int64(args[1].(types.Int)))
	if host.Sign() < 0 {
		host.Add(host, size)
	}
	if host.Sign() < 0 || host.Cmp(size) >= 0 {
		return "", fmt.Errorf("%s has no address number %d", prefix, args[1])
	}
	return addressAfter(prefix.Addr(), host).String(), nil
}

// cidrSubnet returns the range with a number among those that have more bits than the given one.
func cidrSubnet(args ...ref.Val) (string, error) {
	prefix, err := parseRange(args[0])
	if err != nil {
		return "", err
	}
	spare := prefix.Addr().BitLen() - prefix.Bits()
	more := args[1].(types.Int)
	if more < 0 || more > types.Int(spare) {
		return "", fmt.Errorf("%s cannot get %d more bits", prefix, more)
	}
	index := big.NewInt(int64(args[2].(types.Int)))
	if index.Sign() < 0 || index.Cmp(powerOfTwo(int(more))) >= 0 {
		return "", fmt.Errorf("with %d more bits, %s has no range number %d", more, prefix, index)
	}
	first := addressAfter(prefix.Addr(), index.Mul(index, powerOfTwo(spare-int(more))))
	return netip.PrefixFrom(first, prefix.Bits()+int(more)).String(), nil
}

// cidrContains reports whether a range has all of another range, or an address.
func cidrContains(outer, inner ref.Val) ref.Val {
	if address, err := netip.ParseAddr(text(inner)); err == nil {
		inner = types.String(netip.PrefixFrom(address, address.BitLen()).String())
	}
	whole, errWhole := parseRange(outer)
	part, errPart := parseRange(inner)
	if err := cmp.Or(errWhole, errPart); err != nil {
		return types.NewErr("cidrContains: %v", err)
	}
	return types.Bool(whole.Bits() <= part.Bits() && whole.Contains(part.Addr()))
}

func parseRange(value ref.Val) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(text(value))
	if err != nil {
		return prefix, fmt.Errorf("%.64q is not an address range such as 10.0.0.0/24", text(value))
	}
	return prefix.Masked(), nil
}

func powerOfTwo(exponent int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(exponent)) }

func addressAfter(first netip.Addr, count *big.Int) netip.Addr {
	octets := first.AsSlice()
	sum := new(big.Int).SetBytes(octets)
	address, _ := netip.AddrFromSlice(sum.Add(sum, count).FillBytes(octets))
	return address
}
