package prune

import "github.com/rocm-prune/rocm-prune/archive"

// A dryRunSize checks --max-size for a result that is not written.
type dryRunSize struct {
	size, limit int64
	isTar       bool
}

func newDryRunSize(j *job) dryRunSize {
	if !j.opts.DryRun || j.opts.MaxSize == 0 {
		return dryRunSize{}
	}
	if j.format != archive.FormatTar {
		j.warn("--max-size is not checked: a dry run cannot tell a compressed size")
		return dryRunSize{}
	}
	return dryRunSize{limit: j.opts.MaxSize, isTar: j.opts.Directory == ""}
}

func (d *dryRunSize) add(info archive.Info) error {
	total := d.size + info.Size
	d.size = total
	if d.isTar {
		// A tar has headers and an end marker, and is rounded up to whole records.
		const endMarker, record = 1024, 10240
		d.size += info.End - info.Offset - info.Size
		total = (d.size + endMarker + record - 1) / record * record
	}
	if d.limit > 0 && total > d.limit {
		return &archive.SizeError{Limit: d.limit}
	}
	return nil
}
