package ascend

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/belay/belay/ascend/internal/acl"
	"github.com/belay/belay/ascend/internal/cann"
	"github.com/belay/belay/internal/soc"
)

// Finding is the result of one of Diagnose's checks.
type Finding struct {
	Subject string `json:"subject"`
	// Status is "ok"; "warning" where programs can still be run; or "error" where none can.
	Status string `json:"status"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

// Where the driver leaves its traces.
const (
	driverInfo   = "/usr/local/Ascend/driver/version.info"
	driverDevice = "/dev/davinci_manager"
)

// Diagnose looks at CANN, the driver, the cards and the cache, and says what is wrong and how to mend it.
func Diagnose(options Options) []Finding {
	var d diagnosis
	in, err := cann.Find()
	if err != nil {
		d.outcome("CANN", "error", err, "")
		return append(d, checkDriver(driverInfo, driverDevice))
	}
	d.installation(in)
	if in.Simulated {
		d.add("driver", "ok", "none is needed by the stand-in", "")
	} else {
		d = append(d, checkDriver(driverInfo, driverDevice))
	}
	d.runtime(in)
	d.cache(cacheFolder(options))
	return d
}

type diagnosis []Finding

func (d *diagnosis) add(subject, status, detail, remedy string) {
	*d = append(*d, Finding{subject, status, detail, remedy})
}

// outcome reports an error whose text ends in its own remedy, or else the detail.
func (d *diagnosis) outcome(subject, status string, err error, detail string) {
	if err == nil {
		d.add(subject, "ok", detail, "")
		return
	}
	detail, remedy, _ := strings.Cut(err.Error(), "\n")
	d.add(subject, status, detail, remedy)
}

func (d *diagnosis) installation(in *cann.Installation) {
	switch {
	case in.Simulated:
		d.add("CANN", "ok", in.Version+" in "+in.Root+": belay's stand-in, with no real card behind it", "")
	case in.Version == "":
		d.add("CANN", "warning", "of unknown version, in "+in.Root, "empty the cache whenever you upgrade it in place")
	default:
		d.add("CANN", "ok", in.Version+" in "+in.Root, "")
	}
	atc, err := in.ATC()
	d.outcome("atc", "warning", err, atc)
	libraries, err := in.GELibraries()
	d.outcome("ge route", "warning", err, strings.Join(libraries, ", "))
}

// checkDriver only warns: AscendCL has the last word, and a board keeps its driver elsewhere.
func checkDriver(infoFile, deviceFile string) Finding {
	version := cann.ReadVersion(infoFile)
	if version == "" {
		version = "of unknown version"
	}
	switch err := readable(deviceFile); {
	case errors.Is(err, os.ErrNotExist):
		return Finding{"driver", "warning", "there is no " + deviceFile,
			"install the NPU driver and firmware; in a container, pass in /dev/davinci* and the driver's folder"}
	case err != nil:
		return Finding{"driver", "warning", fmt.Sprintf("%s cannot be used: %v", deviceFile, err),
			"add this user to the group that owns it, usually HwHiAiUser"}
	}
	return Finding{"driver", "ok", version, ""}
}

func readable(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return file.Close()
}

func (d *diagnosis) runtime(in *cann.Installation) {
	const askTheDriver = "see whether npu-smi info lists the card as healthy, or ASCEND_RT_VISIBLE_DEVICES hides it"
	runtime, err := openRuntime(in)
	libraries, _ := in.RuntimeLibraries()
	if d.outcome("AscendCL", "error", err, strings.Join(libraries, ", ")); err != nil {
		return
	}
	count, err := runtime.Count()
	if err == nil && count == 0 {
		err = errors.New("AscendCL sees no device")
	}
	if err != nil {
		d.add("devices", "error", err.Error(), askTheDriver)
	}
	for index := range count {
		subject := fmt.Sprintf("device %d", index)
		if chip, detail, err := describeCard(runtime, index); err != nil {
			d.add(subject, "error", err.Error(), askTheDriver)
		} else if _, err := soc.Lookup(chip); err != nil {
			d.add(subject, "error", detail, "belay cannot compile for this chip: "+err.Error())
		} else {
			d.add(subject, "ok", detail+"; use --soc "+chip, "")
		}
	}
}

func describeCard(runtime *acl.Runtime, index int) (chip, detail string, err error) {
	card, err := runtime.OpenCard(index)
	if err != nil {
		return "", "", err
	}
	state, err := card.Condition()
	mode := "host"
	if state.OnBoard {
		mode = "device"
	}
	detail = fmt.Sprintf("%s, %d of %d MiB free, run mode %s", card.Chip, state.Free>>20, state.Total>>20, mode)
	return card.Chip, detail, errors.Join(err, card.Close())
}

func (d *diagnosis) cache(folder string) {
	if err := writable(folder); err != nil {
		d.add("cache", "warning", err.Error(), "set BELAY_CACHE to a writable folder")
		return
	}
	d.add("cache", "ok", filepath.Clean(folder), "")
}

func writable(folder string) error {
	if folder == "" {
		return errors.New("this user has no cache folder")
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	probe, err := os.MkdirTemp(folder, "probe-")
	if err != nil {
		return err
	}
	return os.Remove(probe)
}
